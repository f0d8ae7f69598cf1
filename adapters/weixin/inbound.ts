import * as z from "zod";
import type { Logger, MediaKind, MediaPart, MessageEvent, Part, Quote } from "../../src/contract/index.ts";
import { type Binding, digest } from "./binding.ts";
import type { Reference } from "./media.ts";

// Every field is optional, and an absent one may also be written as null, "" or 0.
const words = z.string().nullish();
const number = z.number().nullish();
const id = z
  .union([z.string(), z.int().transform(String)])
  .nullish()
  .transform((value) => (value && value !== "0" ? value : undefined));
const media = z.object({ encrypt_query_param: words, aes_key: words, full_url: words }).nullish();

const content = z.object({
  type: number,
  msg_id: id,
  text_item: z.object({ text: words }).nullish(),
  image_item: z.object({ media, aeskey: words }).nullish(),
  voice_item: z.object({ media, text: words }).nullish(),
  file_item: z.object({ media, file_name: words, len: z.coerce.number().catch(0) }).nullish(),
  video_item: z.object({ media }).nullish(),
});
const quoted = z.object({ svr_id: id, title: words, message_item: content.nullish() });
const message = z.object({
  message_id: id,
  seq: number,
  from_user_id: z.string().min(1),
  group_id: words,
  create_time_ms: number,
  context_token: words,
  item_list: z.array(content.extend({ ref_msg: quoted.nullish().catch(undefined) })).min(1),
});

type Media = z.output<typeof media>;

export interface Arrival {
  event: MessageEvent;
  /** The same for every copy of a message, whatever its id. Absent if WeChat gave no time. */
  fingerprint: string | undefined;
}

const FROM_BOT = 2;
const HEX_KEY = /^[\da-f]{32}$/i;

/** `aes_key` is base64, of either the key or its hex. */
function keyOf(source: Media): string | undefined {
  const bytes = Buffer.from(source?.aes_key ?? "", "base64");
  const hex = bytes.toString(bytes.length === 16 ? "hex" : "latin1");
  return HEX_KEY.test(hex) ? hex : undefined;
}

function mediaPart(type: MediaKind, source: Media, key = keyOf(source)): MediaPart {
  const reference: Reference = {
    url: source?.full_url || undefined,
    param: source?.encrypt_query_param || undefined,
    key,
  };
  return { type, source: { kind: "reference", reference: JSON.stringify(reference) } };
}

function imagePart(source: Media, hexKey: string): MediaPart {
  if (HEX_KEY.test(hexKey)) return mediaPart("image", source, hexKey);
  return mediaPart("image", source, hexKey || source?.aes_key ? keyOf(source) : "");
}

function partsOf(item: z.output<typeof content>): Part[] {
  const { type, text_item: text, image_item: image, voice_item: voice, file_item: file, video_item: video } = item;
  switch (type) {
    case 1:
      return text?.text ? [{ type: "text", text: text.text }] : [];
    case 2:
      return [imagePart(image?.media, image?.aeskey ?? "")];
    case 3:
      return [{ ...mediaPart("audio", voice?.media), transcript: voice?.text || undefined }];
    case 4:
      return [{ ...mediaPart("file", file?.media), name: file?.file_name || undefined, bytes: file?.len || undefined }];
    case 5:
      return [mediaPart("video", video?.media)];
    default:
      return [{ type: "unsupported", description: `a WeChat item of type ${type ?? 0}` }];
  }
}

/** Older apps give the quoted item or a summary of it, and newer ones only its id. */
function quoteOf({ svr_id, title, message_item: item }: z.output<typeof quoted>): Quote | undefined {
  const id = svr_id ?? item?.msg_id;
  const parts = item?.type ? partsOf(item) : [];
  if (parts.length === 0 && title) parts.push({ type: "text", text: title });
  return id || parts.length > 0 ? { id, parts } : undefined;
}

export function translate(payload: unknown, binding: Binding, log: Logger): Arrival[] {
  if (Object(payload).message_type === FROM_BOT) return [];
  const { data, error } = message.safeParse(payload);
  if (!data) {
    log.warn("Skipped a message that could not be understood", { field: error.issues[0]?.path.join(".") });
    return [];
  }
  const { from_user_id: user, group_id: group, create_time_ms: time, item_list: items } = data;
  const parts = items.flatMap(partsOf);
  const reference = items.find(({ ref_msg }) => ref_msg)?.ref_msg;
  // The words alone would make a second "yes" a duplicate.
  const fingerprint = digest(JSON.stringify([user, time || data.seq || data.context_token, parts]));
  const event: MessageEvent = {
    type: "message",
    id: data.message_id ?? items.find(({ msg_id }) => msg_id)?.msg_id ?? fingerprint,
    // WeChat puts bots in no group. Should it begin to, such a chat must not pass for a private one.
    conversation: group ? { chat: group, kind: "group" } : { chat: user, kind: "private" },
    sender: { id: user },
    parts: parts.length > 0 ? parts : [{ type: "unsupported", description: "an empty message" }],
    quote: reference ? quoteOf(reference) : undefined,
    sentAt: time || undefined,
    replyContext: binding.stamp(data.context_token ?? ""),
  };
  return [{ event, fingerprint: time ? fingerprint : undefined }];
}
