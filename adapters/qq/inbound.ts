import * as z from "zod";
import { lenient, parseJson, readOrSkip, textParts } from "../../src/contract/helpers/index.ts";
import type { Conversation, Logger, MessageEvent, Part, PlatformEvent, Quote } from "../../src/contract/index.ts";
import { numeric } from "./api.ts";

const [CARD, QUOTE] = [3, 103];
const PRESSES = [11, 12];

const id = z.string().min(1);
const words = lenient(id);

const attachment = z.object({
  content_type: words,
  url: words,
  filename: words,
  size: lenient(numeric),
  voice_wav_url: words,
  asr_refer_text: words,
});
const content = z.object({ content: z.string().nullish(), attachments: z.array(attachment).nullish() });
const element = content.extend({ msg_idx: words, msg_elements: lenient(z.array(content)) });
const person = z.object({
  id: words,
  user_openid: words,
  member_openid: words,
  username: words,
  bot: lenient(z.boolean()),
  is_you: lenient(z.boolean()),
  scope: words,
});
const message = content.extend({
  id,
  author: person,
  group_openid: words,
  timestamp: words,
  message_type: lenient(z.number()),
  mentions: lenient(z.array(person)),
  message_scene: lenient(z.object({ ext: z.array(z.string()) })),
  msg_elements: lenient(z.array(element)),
  ark_data: lenient(z.object({ prompt: id })),
});
const interaction = z.object({
  id,
  type: z.number(),
  user_openid: words,
  group_openid: words,
  group_member_openid: words,
  data: lenient(z.object({ resolved: z.object({ button_data: id }) })),
});
const membership = z.object({ openid: words, group_openid: words });
const face = z.object({ text: id });
const envelope = z.object({ op: z.number(), t: words, id: words, d: z.unknown() });

type Message = z.output<typeof message>;

/** `event` answers a press in place of a message id. `index` is what a quote of the message must name. */
export type ReplyContext = { event?: string; index?: string };

export interface Translation {
  events: PlatformEvent[];
  /** A button press. It spins until it is answered. */
  pressId?: string;
}

function conversationOf(group: string | undefined, user: string | undefined): Conversation {
  return group ? { chat: group, kind: "group" } : { chat: id.parse(user), kind: "private" };
}

function mediaPart(file: z.output<typeof attachment>): Part {
  const { content_type: claimed = "", voice_wav_url: wav, asr_refer_text: transcript } = file;
  const reference = wav ?? file.url;
  if (!reference) return { type: "unsupported", description: "an attachment with no address" };
  const source = { kind: "reference", reference } as const;
  // The name and size are those of the SILK original, which no transcriber reads.
  if (wav) return { type: "audio", source, mimeType: "audio/wav", transcript };
  const shown = (["image", "video", "audio"] as const).find((kind) => claimed.startsWith(kind));
  const type = claimed === "voice" ? "audio" : (shown ?? "file");
  const mimeType = claimed.includes("/") ? claimed : undefined;
  return { type, source, name: file.filename, mimeType, bytes: file.size, transcript };
}

function faceName(encoded: string): string {
  return `[${face.safeParse(parseJson(Buffer.from(encoded, "base64").toString())).data?.text ?? "emoji"}]`;
}

/** `names` has what is to stand for each mentioned id. */
function partsOf(source: z.output<typeof content>, names = new Map<string | undefined, string>()): Part[] {
  const text = (source.content ?? "")
    .replace(/<@!?(\w+)>( ?)/g, (tag, who: string, gap: string) => {
      const name = names.get(who);
      return name === undefined ? tag : name && name + gap;
    })
    .replace(/<faceType=\d+,faceId="[^"]*",ext="([^"]*)">/g, (_, encoded: string) => faceName(encoded));
  return [...textParts(text), ...(source.attachments ?? []).map(mediaPart)];
}

function elementParts(source: z.output<typeof element>): Part[] {
  return [source, ...(source.msg_elements ?? [])].flatMap((piece) => partsOf(piece));
}

/** Cards and forwarded messages are someone else's words, so they never run as a command. */
function bodyOf(source: Message, names: Map<string | undefined, string>): Part[] {
  const asCard = (part: Part): Part => (part.type === "text" ? { type: "card", text: part.text } : part);
  const own = partsOf(source, names);
  if (!source.message_type || source.message_type === QUOTE) return own;
  const parts = [...own, ...(source.msg_elements ?? []).flatMap(elementParts)].map(asCard);
  if (parts.length > 0) return parts;
  if (source.ark_data) return [{ type: "card", text: source.ark_data.prompt }];
  return [{ type: "unsupported", description: source.message_type === CARD ? "a card" : "a forwarded message" }];
}

function sceneValue({ message_scene: scene }: Message, key: string): string | undefined {
  return scene?.ext.find((entry) => entry.startsWith(`${key}=`))?.slice(key.length + 1) || undefined;
}

function quoteOf(source: Message): Quote | undefined {
  const quoted = source.message_type === QUOTE ? source.msg_elements?.[0] : undefined;
  const index = quoted?.msg_idx ?? sceneValue(source, "ref_msg_idx");
  return quoted || index ? { id: index, parts: quoted ? elementParts(quoted) : [] } : undefined;
}

function messageEvent(name: string, source: Message): MessageEvent {
  const { author } = source;
  const group = name === "C2C_MESSAGE_CREATE" ? undefined : id.parse(source.group_openid);
  // A mention of everyone may claim to be of the bot too.
  const named = (source.mentions ?? []).filter(({ scope }) => scope !== "all");
  const others = named.filter(({ is_you }) => !is_you);
  const names = new Map(
    named.flatMap((who) =>
      [who.id, who.member_openid].map((key) => [key, who.is_you ? "" : `@${who.username ?? key}`] as const),
    ),
  );
  const forSelf = name === "GROUP_AT_MESSAGE_CREATE" || others.length < named.length;
  const mentions = others.flatMap(({ id, member_openid = id, username }) =>
    member_openid ? [{ id: member_openid, name: username }] : [],
  );
  const index = sceneValue(source, "msg_idx");
  return {
    type: "message",
    id: source.id,
    replyContext: index && { index },
    conversation: conversationOf(group, author.user_openid),
    sender: {
      id: id.parse(group ? author.member_openid : author.user_openid),
      name: author.username,
      role: author.bot ? "bot" : undefined,
    },
    parts: bodyOf(source, names),
    addressee: forSelf ? "self" : others.some(({ bot }) => bot) ? "other" : undefined,
    mentions: mentions.length > 0 ? mentions : undefined,
    quote: quoteOf(source),
    sentAt: Date.parse(source.timestamp ?? "") || undefined,
  };
}

function press(source: z.output<typeof interaction>, event = source.id): Translation {
  const { group_openid: group, user_openid: user, data } = source;
  if (!PRESSES.includes(source.type)) return { events: [] };
  // A press in a guild names neither.
  if (!data || !(group || user)) return { events: [], pressId: source.id };
  const sender = { id: id.parse(group ? source.group_member_openid : user) };
  const target = { id: `press:${source.id}`, replyContext: { event }, conversation: conversationOf(group, user) };
  return { events: [{ type: "button", ...target, sender, value: data.resolved.button_data }], pressId: source.id };
}

function dispatch({ op, t: name = "", id: event, d }: z.output<typeof envelope>, appId: string): Translation {
  if (op !== 0) return { events: [] };
  if (/^(C2C|GROUP|GROUP_AT)_MESSAGE_CREATE$/.test(name)) return { events: [messageEvent(name, message.parse(d))] };
  if (name === "INTERACTION_CREATE") return press(interaction.parse(d), event);
  if (!/^(FRIEND_(ADD|DEL)|GROUP_(ADD|DEL)_ROBOT)$/.test(name)) return { events: [] };
  const { group_openid, openid } = membership.parse(d);
  const conversation = conversationOf(group_openid, openid);
  const change = name.includes("ADD") ? "joined" : "left";
  return { events: [{ type: "member", conversation, member: { id: appId, role: "self" }, change }] };
}

/** Skips what it cannot understand, which QQ would otherwise offer again ahead of all that follows. */
export function translate(payload: unknown, appId: string, log: Logger): Translation {
  return readOrSkip(log, () => dispatch(envelope.parse(payload), appId)) ?? { events: [] };
}
