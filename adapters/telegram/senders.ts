import type { Sender } from "../../src/contract/index.ts";
import type { Bot } from "./identity.ts";
import type { Chat, Origin, User } from "./shapes.ts";

export function fullName({ first_name, last_name }: Pick<User, "first_name" | "last_name">): string | undefined {
  return [first_name, last_name].filter(Boolean).join(" ") || undefined;
}

export function userSender(user: User, bot: Bot): Sender {
  const id = String(user.id);
  const role = id === bot.id ? "self" : user.is_bot ? "bot" : undefined;
  return { id, name: fullName(user), role };
}

/** When someone acts as a chat, `user` is a stand-in that all such senders share. */
export function senderOf(user: User | undefined, asChat: Chat | undefined, bot: Bot): Sender | undefined {
  if (asChat) return { id: String(asChat.id), name: asChat.title, role: "anonymous" };
  return user && userSender(user, bot);
}

export function originSender(origin: Origin, bot: Bot): Sender {
  const known = senderOf(origin.sender_user, origin.sender_chat ?? origin.chat, bot);
  return known ?? { id: "hidden", name: origin.sender_user_name, role: "anonymous" };
}
