import * as z from "zod";
import { readOrSkip } from "../../src/contract/helpers/index.ts";
import type { Conversation, Logger, PlatformEvent, Quote, Sender } from "../../src/contract/index.ts";
import { EVENTS } from "./console.ts";
import { partsOf } from "./content.ts";

export interface Bot {
  appId: string;
  openId: string;
}

const id = z.string().regex(/^[\w-]+$/);
const optional = z.string().nullish();
const user = z.object({ open_id: id });
// Events give a mention's id in all its kinds, and the REST API as one string.
const mention = z.object({
  key: z.string(),
  id: z.union([z.string(), z.object({ open_id: optional }).transform(({ open_id }) => open_id ?? "")]),
  name: optional,
  mentioned_type: optional,
});
const mentions = z.array(mention).nullish();
type Mention = z.output<typeof mention>;

const envelope = z.object({ header: z.looseObject({}), event: z.looseObject({}) });
const typed = z.object({ event_type: z.string() });
const received = z.object({
  sender: z.object({ sender_id: user, sender_type: z.string() }),
  message: z.object({
    message_id: id,
    chat_id: id,
    chat_type: z.string(),
    message_type: z.string(),
    content: z.string(),
    create_time: optional,
    parent_id: optional,
    root_id: optional,
    thread_id: optional,
    mentions,
  }),
});
const pressed = z.object({
  event_id: z.string().min(1),
  operator: user,
  context: z.object({ open_chat_id: id }),
  action: z.object({ value: z.object({ value: z.string(), kind: optional, thread: optional }) }),
});
const membership = z.object({ chat_id: id, name: optional });

export const storedMessage = z.object({
  message_id: id,
  msg_type: z.string(),
  deleted: z.boolean().optional(),
  sender: z.object({ id: z.string(), sender_type: z.string() }),
  body: z.object({ content: z.string() }),
  mentions,
});

/** False for the id of a button press, which is no message. */
export const isMessageId = (id: string | undefined): id is string => id?.startsWith("om_") === true;

/** A thread is named by its own id, which links need, and by its first message, which sends need. */
export function partsOfThread(thread: string): { id: string; root: string | undefined } {
  const [id = "", root] = thread.split(":");
  return { id, root };
}

/** A private chat goes by its person's id, so that the bot can write first and still be in the same conversation. */
function conversationOf(isPrivate: boolean, chat: string, person: string, thread?: string | null): Conversation {
  return { chat: isPrivate ? person : chat, kind: isPrivate ? "private" : "group", ...(thread && { thread }) };
}

function senderOf(id: string, type: string, bot: Bot): Sender {
  if (id === bot.openId || id === bot.appId) return { id: bot.openId, role: "self" };
  if (type === "user") return { id };
  return { id, role: type === "app" || type === "bot" ? "bot" : "anonymous" };
}

function resolver(named: Mention[], bot: Bot): (text: string) => string {
  const names = new Map(named.map(({ key, id, name }) => [key, id === bot.openId ? "" : `@${name ?? id}`]));
  names.set("@_all", "@all");
  return (text) =>
    text.replace(/(@_(?:user_\d+|all))( ?)/g, (whole, key: string, space: string) => {
      const name = names.get(key);
      return name === undefined ? whole : name && name + space;
    });
}

function messageEvents({ sender, message }: z.output<typeof received>, bot: Bot): PlatformEvent[] {
  const { message_id: id, message_type: type, content, parent_id, thread_id, root_id } = message;
  if (type === "system") return [];
  const from = sender.sender_id.open_id;
  const named = message.mentions?.filter(({ key, id }) => id && key !== "@_all") ?? [];
  const others = named.filter(({ id }) => id !== bot.openId);
  const forOtherBot = message.chat_type !== "p2p" && others.some(({ mentioned_type }) => mentioned_type === "bot");
  const addressee = others.length < named.length ? "self" : forOtherBot ? "other" : undefined;
  const thread = thread_id && `${thread_id}:${root_id || id}`;
  const sentAt = Number(message.create_time);
  return [
    {
      type: "message",
      id,
      conversation: conversationOf(message.chat_type === "p2p", message.chat_id, from, thread),
      sender: senderOf(from, sender.sender_type, bot),
      parts: partsOf({ id, type, content, resolve: resolver(named, bot) }),
      ...(addressee && { addressee }),
      ...(others.length > 0 && { mentions: others.map(({ id, name }) => ({ id, ...(name && { name }) })) }),
      ...(parent_id && { quote: { id: parent_id, parts: [] } }),
      ...(sentAt > 0 && { sentAt }),
    },
  ];
}

/** A button that lies about being private can reach only the private chat of the person who pressed it. */
function pressEvent({ event_id: id, operator, context, action }: z.output<typeof pressed>): PlatformEvent {
  const { value, kind, thread } = action.value;
  const conversation = conversationOf(kind === "private", context.open_chat_id, operator.open_id, thread);
  return { type: "button", id, conversation, sender: { id: operator.open_id }, value };
}

function eventsOf(event: unknown, bot: Bot): PlatformEvent[] {
  const type = typed.parse(event).event_type;
  if (type === EVENTS.message) return messageEvents(received.parse(event), bot);
  if (type === EVENTS.press) return [pressEvent(pressed.parse(event))];
  if (type !== EVENTS.joined && type !== EVENTS.left) return [];
  const { chat_id: chat, name } = membership.parse(event);
  const conversation: Conversation = { chat, kind: "group", ...(name && { title: name }) };
  const change = type === EVENTS.joined ? "joined" : "left";
  return [{ type: "member", conversation, member: { id: bot.openId, role: "self" }, change }];
}

/** Takes an event as it was sent, or with its header merged in, as the SDK hands it over. */
export function translate(payload: unknown, bot: Bot, log: Logger): PlatformEvent[] {
  const sent = envelope.safeParse(payload).data;
  return readOrSkip(log, () => eventsOf(sent ? { ...sent.header, ...sent.event } : payload, bot)) ?? [];
}

export function quoteOf(message: z.output<typeof storedMessage>, bot: Bot): Quote | undefined {
  const { message_id: id, msg_type: type, sender, body, deleted } = message;
  if (deleted) return undefined;
  const parts = partsOf({ id, type, content: body.content, resolve: resolver(message.mentions ?? [], bot) });
  return { id, sender: senderOf(sender.id, sender.sender_type, bot), parts };
}
