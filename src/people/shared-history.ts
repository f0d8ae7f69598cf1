import type { HistoryEntry, InputPart } from "../agents/agent.ts";
import type { Store } from "../store/store.ts";
import { label } from "../turn/labels.ts";
import type { Trace } from "./erase.ts";

interface Row {
  id: number;
  entry: string;
  written_at: number;
}

const EXCHANGES_AT_ONCE = 100;
const END = Number.MAX_SAFE_INTEGER;
const HEADING = /^\[[^\]"]*?, from (.+)\]$/;
// A label is one word, or a quoted string.
const SPEAKER =
  /^\[(?:Quoting|For your information, from|Said earlier in the chat, not to you, by) ("(?:[^"\\]|\\.)*"|[^:\]]+)/;

/**
 * Takes a person out of the histories that they shared with others. A history knows its speakers only by the names
 * that the agent was told, so a namesake's words go too in a chat where the person is known to have been.
 */
export async function scrubSharedHistory(store: Store, traces: Trace[]): Promise<void> {
  for (const { channel, sender, names, seenIn } of traces) {
    const taken = "SELECT 1 FROM accounts WHERE channel = ?1 AND sender != ?2 AND ?3 IN (name, sender)";
    const all = [sender, ...names];
    const unique = all.filter((name) => !store.get(taken, channel, sender, name));
    const sessions = store.all<{ id: number; conversation: number }>(
      `SELECT s.id, conversation FROM conversations c JOIN sessions s ON s.conversation = c.id
       WHERE channel = ? AND (kind = 'group' OR c.id IN (SELECT value FROM json_each(?)))`,
      ...[channel, JSON.stringify(seenIn)],
    );
    for (const { id, conversation } of sessions) {
      const seen = seenIn.includes(conversation);
      await scrubSession(store, id, new Set((seen ? all : unique).map(label)), seen);
    }
  }
}

async function scrubSession(store: Store, session: number, labels: Set<string>, seen: boolean): Promise<void> {
  const nextStart = `SELECT id FROM history WHERE session = ? AND id > ? AND entry ->> 'role' = 'user'
    ORDER BY id LIMIT 1 OFFSET ${EXCHANGES_AT_ONCE}`;
  let touched = seen;
  // Whole exchanges at a time, so that no turn reads a call without its result.
  for (let from = 0; from < END;) {
    from = await store.note(() => {
      const before = store.get<{ id: number }>(nextStart, session, from)?.id ?? END;
      if (!scrubRows(store, rowsOf(store, session, from, before), labels)) return before;
      store.run("UPDATE sessions SET summary = NULL WHERE id = ?", session);
      touched = true;
      return before;
    });
  }
  await store.note(() => {
    const found = store.get<{ start: number; summary: string | null }>(
      "SELECT window_start AS start, summary FROM sessions WHERE id = ?",
      session,
    );
    if (!found || !(touched || [...labels].some((name) => found.summary?.includes(name.replaceAll('"', ""))))) return;
    scrubRows(store, rowsOf(store, session, found.start, END), labels);
    renumber(store, session, rowsOf(store, session, found.start, END));
  });
}

function rowsOf(store: Store, session: number, from: number, before: number): Row[] {
  const sql = "SELECT id, entry, written_at FROM history WHERE session = ? AND id >= ? AND id < ? ORDER BY id";
  return store.all(sql, session, from, before);
}

/** Removes their questions with the answers, and what others' questions held of them. Says whether there was any. */
function scrubRows(store: Store, rows: Row[], labels: Set<string>): boolean {
  const isIn = (pattern: RegExp, { text }: InputPart): boolean => labels.has(pattern.exec(text)?.[1] ?? "");
  let [theirs, changed] = [false, false];
  for (const row of rows) {
    const entry: HistoryEntry = JSON.parse(row.entry);
    if (entry.role === "user") theirs = entry.parts.some((part) => part.tag === "context" && isIn(HEADING, part));
    if (theirs) {
      store.run("DELETE FROM history WHERE id = ?", row.id);
      changed = true;
    } else if (entry.role === "user") {
      let quoting = false;
      const parts = entry.parts.filter((part) => {
        if (part.tag === "heard") return !isIn(SPEAKER, part);
        // The files that follow a quote may be the quoted ones.
        if (part.tag !== "attachment" && part.tag !== "image") quoting = part.tag === "quote" && isIn(SPEAKER, part);
        return !quoting;
      });
      if (parts.length === entry.parts.length) continue;
      store.run("UPDATE history SET entry = ? WHERE id = ?", JSON.stringify({ ...entry, parts }), row.id);
      changed = true;
    }
  }
  return changed;
}

/** Drops the summary. A turn or a summary that is under way knows the old ids, and so can bring nothing back. */
function renumber(store: Store, session: number, window: Row[]): void {
  const start = store.get<{ id: number }>("SELECT seq + 1 AS id FROM sqlite_sequence WHERE name = 'history'")?.id ?? 0;
  for (const { id, entry, written_at } of window) {
    store.run("DELETE FROM history WHERE id = ?", id);
    store.run("INSERT INTO history (session, entry, written_at) VALUES (?, ?, ?)", session, entry, written_at);
  }
  store.run("UPDATE sessions SET summary = NULL, window_start = ?1, summary_end = ?1 WHERE id = ?2", start, session);
}
