import type { ChannelConfig, Config } from "../config/config.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import { type LinkSettings, schemas } from "../config/schema.ts";
import type { Conversation, MessageEvent, Sender } from "../contract/index.ts";

export type AccessRefusal =
  | "own-message"
  | "user-blocked"
  | "group-blocked"
  | "other-bot"
  | "user-not-allowed"
  | "group-not-allowed"
  | "not-in-link"
  | "no-link";

const LINK_DEFAULTS = schemas.link.parse({ channel: "", chat: "-", agent: "" });

export function isAdmin(channel: ChannelConfig, sender: Sender): boolean {
  return sender.role !== "anonymous" && channel.admins.includes(sender.id) && !channel.block_users.includes(sender.id);
}

export function blocksGroup(channel: ChannelConfig, chatIds: string[]): boolean {
  return channel.block_groups.some((id) => chatIds.includes(id));
}

/** By `allow_groups` alone, so that a blocked group that changes its id is followed, and stays blocked. */
export function admitsGroup(channel: ChannelConfig, chatIds: string[]): boolean {
  return channel.allow_groups.some((id) => id === "*" || chatIds.includes(id));
}

/** The link through which this sender reaches an agent in this chat, or why there is none. Only platform ids are compared. */
export function checkAccess(
  config: Config,
  channel: ChannelConfig,
  { sender, conversation }: Pick<MessageEvent, "sender" | "conversation">,
  chatIds: string[],
): { link: LinkSettings } | { refusal: AccessRefusal } {
  if (sender.role === "self") return { refusal: "own-message" };
  if (channel.block_users.includes(sender.id)) return { refusal: "user-blocked" };
  if (conversation.kind === "group" && blocksGroup(channel, chatIds)) return { refusal: "group-blocked" };
  const listed = isAdmin(channel, sender) || (sender.role !== "anonymous" && channel.allow_users.includes(sender.id));
  // Two bots that may answer each other never stop.
  if (sender.role === "bot" && !listed) return { refusal: "other-bot" };
  if (conversation.kind === "private") {
    if (!listed && !channel.allow_users.includes("*")) return { refusal: "user-not-allowed" };
  } else if (!admitsGroup(channel, chatIds)) {
    return { refusal: "group-not-allowed" };
  }
  const link = linkOf(config, channel, conversation, chatIds);
  if (!link) return { refusal: "no-link" };
  // An external agent has a shell, and so the rights of the user that runs Turnpike.
  const admitted = link.allow_users ?? (isExternalAgent(config, link.agent) ? [] : undefined);
  if (admitted && !isAdmin(channel, sender)) {
    const named = admitted.some((id) => id === "*" || (id === sender.id && sender.role !== "anonymous"));
    if (!named) return { refusal: "not-in-link" };
  }
  return { link };
}

/** The chat's own link, else its channel's default one. */
export function linkOf(
  config: Config,
  channel: ChannelConfig,
  { chat }: Conversation,
  chatIds: string[],
): LinkSettings | undefined {
  const { name, agent } = channel;
  const own = config.links.find((link) => link.channel === name && chatIds.includes(link.chat));
  return own ?? (agent === undefined ? undefined : { ...LINK_DEFAULTS, channel: name, chat, agent });
}
