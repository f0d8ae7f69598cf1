import type { BotFullInfo, WebhookInfo } from "grammy/types";
import { findingOf } from "../../src/contract/helpers/index.ts";
import type { Finding } from "../../src/contract/index.ts";
import { isRefusal } from "./api.ts";
import { deliveryFault, REACH_CURE, type Receiver, RIVAL_CURE } from "./receive.ts";

function groupFindings({ can_join_groups, can_read_all_group_messages }: BotFullInfo): Finding[] {
  if (!can_join_groups) {
    const cure = "To use it in groups, send /setjoingroups to @BotFather and choose Enable.";
    return [{ status: "warning", message: "the bot cannot be added to groups", cure }];
  }
  if (can_read_all_group_messages) return [];
  return [
    {
      status: "warning",
      message: "privacy mode is on, so in a group the bot is sure to get only commands and replies to it",
      cure: "Send /setprivacy to @BotFather and choose Disable, then remove the bot from each group and add it again. Or make it an admin there.",
    },
  ];
}

/** Names only a webhook's host, since another program may keep a secret in its path. */
function webhookFinding({ settings, clock }: Receiver, channel: string, info: WebhookInfo): Finding {
  const host = URL.parse(info.url ?? "")?.host;
  if (settings.mode === "poll") {
    if (!host) return { status: "ok", message: "no webhook is in the way of polling" };
    const cure = `Turnpike removes it when this channel connects. If it comes back: ${RIVAL_CURE}`;
    return { status: "warning", message: `a webhook at ${host} takes the bot's messages`, setting: "mode", cure };
  }
  if (!host) {
    const cure = "Turnpike registers it when this channel starts.";
    return { status: "warning", message: "no webhook is registered", setting: "mode", cure };
  }
  if (!info.url?.endsWith(`/channels/telegram/${encodeURIComponent(channel)}/webhook`)) {
    return {
      status: "fail",
      message: `the bot's webhook at ${host} is not this channel's`,
      setting: "mode",
      cure: RIVAL_CURE,
    };
  }
  const fault = deliveryFault(info, clock.now());
  return fault
    ? { status: "fail", message: fault, setting: "public_url", cure: REACH_CURE }
    : { status: "ok", message: `the webhook is registered at ${host}` };
}

/** Never calls getUpdates, which would end the poll of a running channel. */
export async function diagnose(receiver: Receiver, channel: string, signal: AbortSignal): Promise<Finding[]> {
  try {
    const bot = await receiver.call("getMe", undefined, signal);
    const info = await receiver.call("getWebhookInfo", undefined, signal);
    return [
      { status: "ok", message: `the token belongs to @${bot.username}` },
      ...groupFindings(bot),
      webhookFinding(receiver, channel, info),
    ];
  } catch (error) {
    const address = isRefusal(error, 429, /./) ? undefined : "api_url";
    return [findingOf(error, ({ next }) => ({ setting: next === "login" ? "token" : address }))];
  }
}
