// The core keeps only the newest few of a group's unaddressed messages, so a room keeps its own copies.
import type { MessageEvent, Part } from "../contract/index.ts";
import { chatIds } from "../inbox/conversations.ts";
import { isMedia } from "../media/rows.ts";
import { touchAccount } from "../people/accounts.ts";
import type { Services } from "../runtime/services.ts";
import { shorten } from "../runtime/text.ts";
import { newestId } from "../store/slices.ts";
import { attaches } from "./chats.ts";

const LONGEST_NAME = 200;

/** Call inside a write. */
export function keepTalk(services: Services, channel: string, conversation: number, event: MessageEvent): void {
  const { store, clock, config } = services;
  const { rooms, turns } = config();
  if (rooms.size === 0) return;
  const ids = chatIds(store, channel, event.conversation);
  if (!rooms.values().some((room) => attaches(room, channel, ids))) return;
  const { text, attachments } = contentOf(event.parts);
  const { id, name } = event.sender;
  // An account is what an export or an erasure finds its person by.
  touchAccount(services, channel, event.sender);
  store.run(
    `INSERT OR IGNORE INTO room_talk (conversation, platform_id, sender, sender_name, text, attachments, after_message, received_at)
     VALUES (?,?,?,?,?,?,?,?)`,
    ...[conversation, event.id, id, name ? shorten(name, LONGEST_NAME) : null],
    ...[shorten(text, turns.max_merged_characters), JSON.stringify(attachments)],
    ...[newestId(store, "messages"), clock.now()],
  );
}

/** A message as a timeline shows it. */
export function contentOf(parts: Part[]): { text: string; attachments: string[] } {
  const words = (part: Part): string | undefined => {
    if (part.type === "location") return [part.label, `(${part.latitude}, ${part.longitude})`].join(" ").trim();
    if (part.type === "unsupported") return `(${part.description})`;
    return "text" in part ? part.text : part.transcript;
  };
  return {
    text: parts.map(words).filter(Boolean).join("\n"),
    attachments: parts.filter(isMedia).map(({ name, type }) => shorten(name || type, LONGEST_NAME)),
  };
}
