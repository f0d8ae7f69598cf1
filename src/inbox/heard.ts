import type { Part, Sender } from "../contract/index.ts";
import { HOUR } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { shorten } from "../runtime/text.ts";

/** Something for the agent to know at its next turn, which starts no turn itself. */
export interface Heard {
  sender: Sender;
  text: string;
  /** Given as context on purpose, rather than overheard in a group. */
  injected: boolean;
}

/** Media is only named, since nothing is downloaded for talk that is not addressed to the bot. */
export function gistOf(parts: Part[]): string {
  const gist = (part: Part): string =>
    "text" in part ? part.text : ("transcript" in part && part.transcript) || `(${part.type})`;
  return parts.map(gist).join(" ");
}

/** Keeps the newest few of each kind. Says whether it was new. Call inside a write. */
export function keepHeard(services: Services, conversation: number, heard: Heard, platformId?: string): boolean {
  const { store, clock, config } = services;
  const { heard_messages, heard_characters, max_merged_characters } = config().turns;
  const { sender, injected } = heard;
  const text = shorten(heard.text, injected ? max_merged_characters : heard_characters);
  const { changes } = store.run(
    `INSERT OR IGNORE INTO heard (conversation, platform_id, injected, sender, sender_name, text, received_at)
     VALUES (?,?,?,?,?,?,?)`,
    ...[conversation, platformId ?? null, injected, sender.id, sender.name ?? null, text, clock.now()],
  );
  store.run(
    `DELETE FROM heard WHERE id IN
       (SELECT id FROM heard WHERE conversation = ? AND injected = ? ORDER BY id DESC LIMIT -1 OFFSET ?)`,
    ...[conversation, injected, heard_messages],
  );
  return changes > 0;
}

/** Oldest first. Overheard talk loses its interest with time; injected context does not. */
export function heardSince(
  { store, clock, config }: Services,
  conversation: number,
  afterId: number,
): (Heard & { id: number })[] {
  const rows = store.all<{ id: number; injected: number; sender: string; sender_name: string | null; text: string }>(
    `SELECT id, injected, sender, sender_name, text FROM heard
     WHERE conversation = ? AND id > ? AND (injected OR received_at >= ?) ORDER BY id`,
    ...[conversation, afterId, clock.now() - config().turns.heard_hours * HOUR],
  );
  return rows.map(({ id, injected, sender, sender_name, text }) => ({
    id,
    text,
    injected: injected === 1,
    sender: { id: sender, name: sender_name ?? undefined },
  }));
}
