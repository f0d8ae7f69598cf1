import type { Conversation, Logger, MemberEvent, Part, PlatformEvent, Quote } from "../../src/contract/index.ts";
import { partsOf, readAddressed } from "./content.ts";
import type { Bot } from "./identity.ts";
import { fullName, originSender, senderOf, userSender } from "./senders.ts";
import { type Chat, type Message, type Origin, type Post, parseUpdate, type Update, type User } from "./shapes.ts";

type Field<Kind extends keyof Update> = NonNullable<Update[Kind]>;

export interface Translation {
  events: PlatformEvent[];
  /** A button press. The user sees a spinner until it is answered. */
  pressId?: string;
}

function conversationOf(chat: Chat, thread?: number): Conversation {
  const kind = chat.type === "private" ? "private" : "group";
  return { chat: String(chat.id), thread: thread?.toString(), kind, title: chat.title };
}

/** A chain of replies has a thread id too, but it is no topic and refuses sends. */
function topicOf(post: Post): number | undefined {
  return post.is_topic_message ? post.message_thread_id : undefined;
}

function quoteOf(message: Message, bot: Bot): Quote | undefined {
  const { reply_to_message: original, external_reply: external, quote: selection } = message;
  // In a topic, a message that replies to nothing is given as a reply to the topic's root.
  if (original && original.message_id !== topicOf(message)) {
    const sender = senderOf(original.from, original.sender_chat, bot);
    return { id: String(original.message_id), sender, parts: partsOf(selection ?? original) };
  }
  return external && { sender: originSender(external.origin, bot), parts: partsOf(selection ?? external) };
}

/** Forwarded words are someone else's, so they neither address the bot nor run as a command. */
function forwardedParts(message: Message, origin: Origin, bot: Bot): Part[] {
  const heading = `Forwarded from ${originSender(origin, bot).name ?? "someone"}:`;
  const parts = partsOf(message);
  return parts.map((part) => (part.type === "text" ? { ...part, text: `${heading}\n${part.text}` } : part));
}

function serviceEvents(message: Message, bot: Bot): PlatformEvent[] {
  const { migrate_to_chat_id: newChat, migrate_from_chat_id: formerChat, left_chat_member: leaver } = message;
  const conversation = conversationOf(message.chat);
  if (newChat) {
    return [
      { type: "conversation", conversation: { ...conversation, chat: String(newChat) }, formerChat: conversation.chat },
    ];
  }
  if (formerChat || message.new_chat_title) {
    return [{ type: "conversation", conversation, formerChat: formerChat?.toString() }];
  }
  const members: User[] = leaver ? [leaver] : (message.new_chat_members ?? []);
  const change = leaver ? "left" : "joined";
  // The bot's own coming and going has an update of its own.
  return members
    .map((user): MemberEvent => ({ type: "member", conversation, member: userSender(user, bot), change }))
    .filter(({ member }) => member.role !== "self");
}

function messageEvents(message: Message, bot: Bot): PlatformEvent[] {
  const origin = message.forward_origin;
  const content = origin ? { parts: forwardedParts(message, origin, bot) } : readAddressed(message, bot);
  const sender = senderOf(message.from, message.sender_chat, bot);
  if (!sender || (content.parts.length === 0 && !message.text)) return serviceEvents(message, bot);
  return [
    {
      type: "message",
      id: String(message.message_id),
      conversation: conversationOf(message.chat, topicOf(message)),
      sender,
      ...content,
      quote: quoteOf(message, bot),
      sentAt: message.date && message.date * 1000,
    },
  ];
}

function pressEvents({ id, from, message, data }: Field<"callback_query">, bot: Bot): PlatformEvent[] {
  if (!message || data === undefined) return [];
  const conversation = conversationOf(message.chat, topicOf(message));
  return [{ type: "button", id: `press:${id}`, conversation, sender: userSender(from, bot), value: data }];
}

function reactionEvents(reaction: Field<"message_reaction">, bot: Bot): PlatformEvent[] {
  const sender = senderOf(reaction.user, reaction.actor_chat, bot);
  if (!sender) return [];
  const before = new Set(reaction.old_reaction.flatMap(({ emoji }) => emoji ?? []));
  const after = new Set(reaction.new_reaction.flatMap(({ emoji }) => emoji ?? []));
  return [...before.symmetricDifference(after)].map((emoji) => ({
    type: "reaction",
    conversation: conversationOf(reaction.chat),
    sender,
    messageId: String(reaction.message_id),
    emoji,
    added: after.has(emoji),
  }));
}

function membershipEvents(change: Field<"my_chat_member">, bot: Bot): PlatformEvent[] {
  const [was, is] = [change.old_chat_member, change.new_chat_member].map(
    ({ status, is_member }) => is_member ?? (status !== "left" && status !== "kicked"),
  );
  if (was === is) return [];
  const member = userSender(change.new_chat_member.user, bot);
  return [{ type: "member", conversation: conversationOf(change.chat), member, change: is ? "joined" : "left" }];
}

/** The stop button names no sender, but a private chat's id is its user's. */
function stopEvents(stop: Field<"stopped_message_generation">, updateId: number): PlatformEvent[] {
  if (stop.chat.type !== "private") return [];
  const conversation = conversationOf(stop.chat, stop.message_thread_id);
  const sender = { id: conversation.chat, name: fullName(stop.chat) };
  return [{ type: "message", id: `stop:${updateId}`, conversation, sender, parts: [{ type: "text", text: "/stop" }] }];
}

function eventsOf(update: Update, bot: Bot): PlatformEvent[] {
  if (update.message) return messageEvents(update.message, bot);
  if (update.callback_query) return pressEvents(update.callback_query, bot);
  if (update.message_reaction) return reactionEvents(update.message_reaction, bot);
  if (update.my_chat_member) return membershipEvents(update.my_chat_member, bot);
  if (update.stopped_message_generation) return stopEvents(update.stopped_message_generation, update.update_id);
  return [];
}

/** Never throws: Telegram would offer a refused update again and again, ahead of those behind it. */
export function translate(raw: unknown, bot: Bot, log: Logger): Translation {
  const { data, error } = parseUpdate(raw);
  try {
    if (data) return { events: eventsOf(data, bot), pressId: data.callback_query?.id };
  } catch {
    // Only a rich message's tree is read unchecked.
  }
  const id = (raw as Partial<Update> | null)?.update_id;
  log.warn("Skipped an update that cannot be understood", {
    update: typeof id === "number" ? id : undefined,
    field: error?.issues[0]?.path.join(".") ?? "rich_message",
  });
  return { events: [] };
}
