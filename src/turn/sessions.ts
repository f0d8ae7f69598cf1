import type { HistoryEntry } from "../agents/agent.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";

/** The part of a conversation's current session that is still sent to the model. */
export interface Window {
  session: number | undefined;
  ids: number[];
  entries: HistoryEntry[];
}

export function readWindow(store: Store, conversation: number, agent: string): Window {
  const sql = "SELECT session FROM bindings WHERE conversation = ? AND agent = ?";
  const session = store.get<{ session: number }>(sql, conversation, agent)?.session;
  if (session === undefined) return { session, ids: [], entries: [] };
  const rows = store.all<{ id: number; entry: string }>(
    "SELECT id, entry FROM history WHERE session = ?1 AND id >= (SELECT window_start FROM sessions WHERE id = ?1) ORDER BY id",
    session,
  );
  return { session, ids: rows.map((row) => row.id), entries: rows.map((row) => JSON.parse(row.entry)) };
}

/** Adds a turn's entries, and moves the window past its first `dropped` ones. */
export function extendSession(
  services: Services,
  binding: { conversation: number; agent: string },
  window: Window,
  { entries, dropped }: { entries: HistoryEntry[]; dropped: number },
): void {
  const { store, clock } = services;
  if (entries.length === 0) return;
  const session = window.session ?? startSession(services, binding.conversation, binding.agent);
  const insert = "INSERT INTO history (session, entry, written_at) VALUES (?, ?, ?)";
  for (const entry of entries) store.run(insert, session, JSON.stringify(entry), clock.now());
  const lastDropped = window.ids[dropped - 1];
  if (lastDropped !== undefined)
    store.run("UPDATE sessions SET window_start = ? WHERE id = ?", lastDropped + 1, session);
}

/** The next turn begins a new session. */
export function endSession(store: Store, conversation: number, agent: string): void {
  store.run("DELETE FROM bindings WHERE conversation = ? AND agent = ?", conversation, agent);
}

function startSession({ store, clock }: Services, conversation: number, agent: string): number {
  const { id } = store.run("INSERT INTO sessions (conversation, started_at) VALUES (?, ?)", conversation, clock.now());
  store.run("INSERT INTO bindings VALUES (?, ?, ?)", conversation, agent, id);
  return id;
}
