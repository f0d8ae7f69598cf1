// What an app needs in the developer console, and where its domain's servers are.
import type { Settings } from "./definition.ts";

interface Scope {
  /** What needs it. */
  purpose: string;
  /** Without it the bot is of no use. */
  essential?: boolean;
  /** Wider scopes that include it. */
  within?: string[];
}

export const SCOPES: Record<string, Scope> = {
  "im:message.p2p_msg:readonly": { purpose: "private chats", essential: true, within: ["im:message.p2p_msg"] },
  "im:message:send_as_bot": { purpose: "answers", essential: true, within: ["im:message"] },
  "im:message.group_at_msg:readonly": {
    purpose: "mentions in groups",
    within: ["im:message.group_at_msg", "im:message.group_msg"],
  },
  "im:message:readonly": { purpose: "quotes and incoming files", within: ["im:message"] },
  "im:message:update": { purpose: "edits", within: ["im:message"] },
  "im:message:recall": { purpose: "removing a draft that cannot be finished", within: ["im:message"] },
  "im:message.reactions:write_only": { purpose: "reactions", within: ["im:message"] },
  "im:resource": { purpose: "images and files" },
  "cardkit:card:write": { purpose: "streaming cards" },
};

export const EVENTS = {
  message: "im.message.receive_v1",
  joined: "im.chat.member.bot.added_v1",
  left: "im.chat.member.bot.deleted_v1",
  press: "card.action.trigger",
} as const;

export const CURES = {
  address: "If this lasts, check the channel's api_url and proxy.",
  credentials: "Copy app_id and app_secret from the developer console, and check that domain is the app's own.",
  scope: "Add the permission in the developer console and publish a version, or run `turnpike channel login`.",
  bot: "Add the Bot feature in the developer console and publish a version.",
  quota: "The month's API calls are spent. Raise the tenant's plan, or wait for the 1st.",
  connections: "The app has too many connections. Stop the other programs that use it.",
};

const DOMAINS = { feishu: "feishu.cn", lark: "larksuite.com" };

export function serversOf(settings: Settings): Record<"api" | "accounts" | "applink", string> {
  const domain = DOMAINS[settings.domain];
  return {
    api: settings.api_url ?? `https://open.${domain}`,
    accounts: settings.accounts_url ?? `https://accounts.${domain}`,
    applink: settings.applink_url ?? `https://applink.${domain}`,
  };
}
