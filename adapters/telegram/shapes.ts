// The fields of an update that are read. Whatever else Telegram adds is ignored.
import * as z from "zod";

/** Built when it is first needed. */
export const anyUpdate = z.lazy(() => {
  const text = z.string().optional();
  const number = z.number().optional();

  const user = z.object({ id: z.int(), is_bot: z.boolean().optional(), first_name: text, last_name: text });
  const chat = z.object({ id: z.int(), type: z.string(), title: text, first_name: text, last_name: text });
  const entity = z.object({
    type: z.string(),
    offset: z.int().min(0),
    length: z.int().min(0),
    url: text,
    user: user.optional(),
  });
  const entities = z.array(entity).optional();
  const present = z.unknown().optional();
  const file = z.object({ file_id: z.string(), file_name: text, mime_type: text, file_size: number, width: number });
  const origin = z.object({
    sender_user: user.optional(),
    sender_user_name: text,
    sender_chat: chat.optional(),
    chat: chat.optional(),
  });

  const content = z.object({
    text,
    entities,
    caption: text,
    caption_entities: entities,
    rich_message: present,
    photo: z.array(file).optional(),
    animation: file.optional(),
    document: file.optional(),
    video: file.optional(),
    video_note: file.optional(),
    audio: file.optional(),
    voice: file.optional(),
    location: z.object({ latitude: z.number(), longitude: z.number() }).optional(),
    venue: z.object({ title: text, address: text }).optional(),
    contact: z.object({ phone_number: text, first_name: text, last_name: text }).optional(),
    poll: z.object({ question: text, options: z.array(z.object({ text })) }).optional(),
    sticker: z.object({ emoji: text }).optional(),
    dice: present,
    game: present,
    story: present,
    checklist: present,
    live_photo: present,
    paid_media: present,
    invoice: present,
    giveaway: present,
  });

  const post = content.extend({
    message_id: z.int(),
    date: number,
    chat,
    from: user.optional(),
    sender_chat: chat.optional(),
    message_thread_id: number,
    is_topic_message: z.boolean().optional(),
    forward_origin: origin.optional(),
  });

  const message = post.extend({
    // A message is still worth answering when what it quotes cannot be read.
    reply_to_message: post.optional().catch(undefined),
    external_reply: content.extend({ origin }).optional().catch(undefined),
    quote: content.optional().catch(undefined),
    new_chat_members: z.array(user).optional(),
    left_chat_member: user.optional(),
    new_chat_title: text,
    migrate_to_chat_id: number,
    migrate_from_chat_id: number,
  });

  const reactions = z.array(z.object({ emoji: text }));
  const membership = z.object({ status: z.string(), user, is_member: z.boolean().optional() });

  return z.object({
    update_id: z.int(),
    message: message.optional(),
    callback_query: z.object({ id: z.string(), from: user, message: post.optional(), data: text }).optional(),
    message_reaction: z
      .object({
        chat,
        message_id: z.int(),
        user: user.optional(),
        actor_chat: chat.optional(),
        old_reaction: reactions,
        new_reaction: reactions,
      })
      .optional(),
    my_chat_member: z.object({ chat, old_chat_member: membership, new_chat_member: membership }).optional(),
    stopped_message_generation: z.object({ chat, message_thread_id: number }).optional(),
  });
});

type Unchecked = { [key: string]: Unchecked } | null | undefined;

const isText = (value: unknown): boolean => value === undefined || typeof value === "string";
const isNamed = (one: Unchecked): boolean =>
  Number.isSafeInteger(one?.id) && isText(one?.first_name) && isText(one?.last_name);

/** The commonest update: these fields, and no other. The schema would take as long for each one that is absent. */
function isOnlyWords(raw: unknown): raw is Update {
  const { update_id, message } = (raw as Unchecked) ?? {};
  if (!message || Object.keys(raw as object).length !== 2 || Object.keys(message).length !== 5) return false;
  const { message_id, date, text, chat, from } = message;
  return (
    [update_id, message_id, date].every(Number.isSafeInteger) &&
    typeof text === "string" &&
    isNamed(chat) &&
    typeof chat?.type === "string" &&
    isText(chat.title) &&
    isNamed(from) &&
    typeof from?.is_bot === "boolean"
  );
}

export function parseUpdate(raw: unknown): z.ZodSafeParseResult<Update> {
  return isOnlyWords(raw) ? { success: true, data: raw } : anyUpdate.safeParse(raw);
}

/** Sent with every poll and registration, or the filter that another program left would apply. */
export const ALLOWED_UPDATES = Object.keys({
  message: true,
  callback_query: true,
  message_reaction: true,
  my_chat_member: true,
  stopped_message_generation: true,
} satisfies Record<UpdateKind, true>) as UpdateKind[];

type UpdateKind = Exclude<keyof Update, "update_id">;

export type Update = z.output<typeof anyUpdate>;
export type Message = NonNullable<Update["message"]>;
export type Post = NonNullable<Message["reply_to_message"]>;
export type MessageContent = NonNullable<Message["quote"]>;
export type Origin = NonNullable<Message["forward_origin"]>;
export type RemoteFile = NonNullable<Message["document"]>;
export type User = NonNullable<Message["from"]>;
export type Chat = Message["chat"];
export type Entity = NonNullable<Message["entities"]>[number];
