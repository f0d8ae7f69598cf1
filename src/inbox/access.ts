import type { ChannelConfig, Config } from "../config/config.ts";
import type { MessageEvent, Sender } from "../contract/index.ts";

export type AccessRefusal = "own-message" | "other-bot" | "user-not-allowed" | "group-not-allowed" | "no-link";

export function isAdmin(channel: ChannelConfig, sender: Sender): boolean {
  return sender.role !== "anonymous" && channel.admins.includes(sender.id);
}

export function admitsGroup(channel: ChannelConfig, chatIds: string[]): boolean {
  return channel.allow_groups.some((id) => id === "*" || chatIds.includes(id));
}

/** The agent that this sender may reach in this chat, or why there is none. Only platform ids are compared. */
export function checkAccess(
  config: Config,
  channel: ChannelConfig,
  { sender, conversation }: Pick<MessageEvent, "sender" | "conversation">,
  chatIds: string[],
): { agent: string } | { refusal: AccessRefusal } {
  if (sender.role === "self") return { refusal: "own-message" };
  const listed = isAdmin(channel, sender) || (sender.role !== "anonymous" && channel.allow_users.includes(sender.id));
  // Two bots that may answer each other never stop.
  if (sender.role === "bot" && !listed) return { refusal: "other-bot" };
  if (conversation.kind === "private") {
    if (!listed && !channel.allow_users.includes("*")) return { refusal: "user-not-allowed" };
  } else if (!admitsGroup(channel, chatIds)) {
    return { refusal: "group-not-allowed" };
  }
  const link = config.links.find((link) => link.channel === channel.name && chatIds.includes(link.chat));
  const agent = link?.agent ?? channel.agent;
  return agent === undefined ? { refusal: "no-link" } : { agent };
}
