import type { HistoryEntry } from "../agents/agent.ts";
import type { Store } from "../store/store.ts";
import type { Trace } from "./erase.ts";

interface Row {
  id: number;
  entry: string;
  written_at: number;
}

const EXCHANGES_AT_ONCE = 100;
const END = Number.MAX_SAFE_INTEGER;

/** Takes a person out of the histories that they shared with others. */
export async function scrubSharedHistory(store: Store, traces: Trace[]): Promise<void> {
  for (const { channel, sender, seenIn } of traces) {
    const sessions = store.all<{ id: number }>(
      `SELECT s.id FROM conversations c JOIN sessions s ON s.conversation = c.id
       WHERE channel = ? AND (kind = 'group' OR c.id IN (SELECT value FROM json_each(?)))`,
      ...[channel, JSON.stringify(seenIn)],
    );
    for (const { id } of sessions) await scrubSession(store, id, sender);
  }
}

async function scrubSession(store: Store, session: number, sender: string): Promise<void> {
  const nextStart = `SELECT id FROM history WHERE session = ? AND id > ? AND entry ->> 'role' = 'user'
    ORDER BY id LIMIT 1 OFFSET ${EXCHANGES_AT_ONCE}`;
  // This voids the summary, and stands for the scrubbed rows if the erasure has to be taken up again.
  const taint = "UPDATE sessions SET summary = NULL, summary_senders = json_array(?) WHERE id = ?";
  let touched = false;
  // Whole exchanges at a time, so that no turn reads a call without its result.
  for (let from = 0; from < END;) {
    from = await store.note(() => {
      const before = store.get<{ id: number }>(nextStart, session, from)?.id ?? END;
      if (!scrubRows(store, rowsOf(store, session, from, before), sender)) return before;
      store.run(taint, sender, session);
      touched = true;
      return before;
    });
  }
  await store.note(() => {
    const found = store.get<{ start: number; summarised: number }>(
      `SELECT window_start AS start, ? IN (SELECT value FROM json_each(summary_senders)) AS summarised
       FROM sessions WHERE id = ?`,
      ...[sender, session],
    );
    if (!found || !(touched || found.summarised)) return;
    scrubRows(store, rowsOf(store, session, found.start, END), sender);
    renumber(store, session, rowsOf(store, session, found.start, END));
  });
}

function rowsOf(store: Store, session: number, from: number, before: number): Row[] {
  const sql = "SELECT id, entry, written_at FROM history WHERE session = ? AND id >= ? AND id < ? ORDER BY id";
  return store.all(sql, session, from, before);
}

/** Removes their questions with the answers, and what others' questions held of them. Says whether there was any. */
function scrubRows(store: Store, rows: Row[], sender: string): boolean {
  let [theirs, changed] = [false, false];
  for (const row of rows) {
    const entry: HistoryEntry = JSON.parse(row.entry);
    if (entry.role === "user") theirs = entry.sender === sender;
    if (theirs) {
      store.run("DELETE FROM history WHERE id = ?", row.id);
      changed = true;
    } else if (entry.role === "user") {
      const parts = entry.parts.filter((part) => part.sender !== sender);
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
  const sql =
    "UPDATE sessions SET summary = NULL, summary_senders = '[]', window_start = ?1, summary_end = ?1 WHERE id = ?2";
  store.run(sql, start, session);
}
