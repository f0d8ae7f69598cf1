import type { RichMessage } from "grammy/types";
import { textParts } from "../../src/contract/helpers/index.ts";
import type { MediaKind, MessageEvent, Part, Sender } from "../../src/contract/index.ts";
import type { Bot } from "./identity.ts";
import { flatten } from "./rich.ts";
import { fullName, userSender } from "./senders.ts";
import type { Entity, MessageContent, RemoteFile } from "./shapes.ts";

/** Replaces the text from `start` up to `end`. Offsets count UTF-16 units, as JavaScript's do. */
interface Splice {
  start: number;
  end: number;
  insert: string;
}

// In this order, because an animation is also given as a document.
const FILES = [
  ["animation", "video"],
  ["video", "video"],
  ["video_note", "video"],
  ["voice", "audio"],
  ["audio", "audio"],
  ["document", "file"],
] as const;

const UNSUPPORTED = [
  ["dice", "a dice roll"],
  ["game", "a game"],
  ["story", "a story"],
  ["checklist", "a checklist"],
  ["live_photo", "a live photo"],
  ["paid_media", "paid media"],
  ["invoice", "an invoice"],
  ["giveaway", "a giveaway"],
] as const;

function wordsOf(content: MessageContent): { text: string; entities: Entity[] } {
  if (content.rich_message) return { text: flatten(content.rich_message as RichMessage), entities: [] };
  return { text: content.text ?? content.caption ?? "", entities: content.entities ?? content.caption_entities ?? [] };
}

function mediaPart(type: MediaKind, file: RemoteFile, mimeType = file.mime_type): Part {
  const source = { kind: "reference", reference: file.file_id } as const;
  return { type, source, name: file.file_name, mimeType, bytes: file.file_size };
}

/** A message holds at most one thing besides its words. */
function attachedPart(content: MessageContent): Part | undefined {
  const { photo, location, venue, contact, poll, sticker } = content;
  const largest = photo?.toSorted((a, b) => (a.width ?? 0) - (b.width ?? 0)).at(-1);
  if (largest) return mediaPart("image", largest, "image/jpeg");
  for (const [field, kind] of FILES) {
    const file = content[field];
    if (file) return mediaPart(kind, file);
  }
  if (location) {
    return { type: "location", ...location, label: venue && [venue.title, venue.address].filter(Boolean).join(", ") };
  }
  if (contact) return { type: "card", text: `Contact: ${fullName(contact)}, ${contact.phone_number}` };
  if (poll)
    return { type: "card", text: [`Poll: ${poll.question}`, ...poll.options.map(({ text }) => text)].join("\n- ") };
  if (sticker)
    return { type: "unsupported", description: sticker.emoji ? `a sticker (${sticker.emoji})` : "a sticker" };
  const description = UNSUPPORTED.find(([field]) => content[field])?.[1];
  return description && { type: "unsupported", description };
}

function spliced(text: string, splices: Splice[]): string {
  let result = "";
  let position = 0;
  for (const { start, end, insert } of splices.sort((a, b) => a.start - b.start)) {
    result += text.slice(position, start) + insert;
    position = Math.max(position, end);
  }
  return result + text.slice(position);
}

/** The words, with the address of each hidden link after its label, and then what is attached. */
export function partsOf(content: MessageContent, cuts: Splice[] = []): Part[] {
  const words = wordsOf(content);
  const links = words.entities
    .filter(({ type, url }) => type === "text_link" && url)
    .map(({ offset, length, url }) => ({ start: offset + length, end: offset + length, insert: ` (${url})` }));
  const text = spliced(words.text, [...links, ...cuts]);
  const attached = attachedPart(content);
  return [...textParts(text), ...(attached ? [attached] : [])];
}

/** A mention goes with the space after it, and one that opens the message with its comma or colon too. */
function mentionCut(text: string, start: number, end: number): Splice {
  const trailer = (start === 0 ? /^[,:，：]? ?/ : /^ ?/).exec(text.slice(end, end + 2))?.[0] ?? "";
  return { start, end: end + trailer.length, insert: "" };
}

/** Reads whom a message names, and takes the bot's own name out of its text. */
export function readAddressed(
  content: MessageContent,
  bot: Bot,
): Pick<MessageEvent, "parts" | "addressee" | "mentions"> {
  const { text, entities } = wordsOf(content);
  const handle = `@${bot.username}`.toLowerCase();
  const cuts: Splice[] = [];
  const mentions: Sender[] = [];
  let commandsOther = false;

  for (const { type, offset, length, user } of entities) {
    const end = offset + length;
    const name = text.slice(offset, end);
    if (type === "mention") {
      // Telegram does not say whose username it is, so the username has to serve as the id.
      if (name.toLowerCase() === handle) cuts.push(mentionCut(text, offset, end));
      else mentions.push({ id: name, name });
    } else if (type === "text_mention" && user) {
      if (String(user.id) === bot.id) cuts.push(mentionCut(text, offset, end));
      else mentions.push(userSender(user, bot));
    } else if (type === "bot_command" && name.includes("@")) {
      if (name.toLowerCase().endsWith(handle)) cuts.push({ start: end - handle.length, end, insert: "" });
      else commandsOther ||= offset === 0;
    }
  }
  return {
    parts: partsOf(content, cuts),
    addressee: commandsOther ? "other" : cuts.length > 0 ? "self" : undefined,
    mentions: mentions.length > 0 ? mentions : undefined,
  };
}
