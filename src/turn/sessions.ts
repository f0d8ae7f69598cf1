import type { AgentResult, HistoryEntry, Summary } from "../agents/agent.ts";
import { imagesIn, withoutImages } from "../agents/prompt.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { LinkedTurn } from "./turn.ts";

/** Which history a turn belongs to, and what has been chosen for it. */
export interface Binding {
  key: [conversation: number, owner: string, agent: string];
  session: number | null;
  heardUntil: number;
  /** The name under `[models]`, or among an external agent's, that is in force. It is the conversation's, whoever owns the history. */
  model: string | undefined;
}

/** The part of a session that is still sent to the model. */
export interface Window {
  ids: number[];
  entries: HistoryEntry[];
  summary?: string;
  startedAt?: number;
  /** How often memories had been taken out of the session when this was read. */
  purges?: number;
}

const SHARED = "";
const PURGES = "coalesce((SELECT count FROM memory_purges WHERE session = sessions.id), 0)";

export function bindingOf(
  store: Store,
  { address: { conversation }, link, actor, agent, config }: LinkedTurn,
): Binding {
  const key: Binding["key"] = [conversation.id, link.history === "per-sender" ? actor.id : SHARED, agent];
  const rowOf = (owner: string): (Pick<Binding, "session" | "heardUntil"> & { model: string | null }) | undefined =>
    store.get(
      "SELECT session, heard_until AS heardUntil, model FROM bindings WHERE conversation = ? AND owner = ? AND agent = ?",
      ...[conversation.id, owner, agent],
    );
  const row = rowOf(key[1]);
  const chosen = (key[1] === SHARED ? row : rowOf(SHARED))?.model;
  const model =
    chosen && (config.models.has(chosen) || isExternalAgent(config, agent)) ? chosen : config.agents.get(agent)?.model;
  return { key, session: row?.session ?? null, heardUntil: row?.heardUntil ?? 0, model };
}

export function chooseModel(store: Store, { key: [conversation, , agent] }: Binding, model: string | null): void {
  updateBinding(store, { key: [conversation, SHARED, agent] }, "model", model);
}

export function updateBinding(
  store: Store,
  { key }: Pick<Binding, "key">,
  column: "session" | "heard_until" | "model",
  value: string | number | null,
): void {
  const sql = `INSERT INTO bindings (conversation, owner, agent, ${column}) VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET ${column} = ?4`;
  store.run(sql, ...key, value);
}

/** From `summary_end`, it also has what a trim has dropped and no summary covers yet. */
export function readWindow(
  store: Store,
  session: number | null,
  from: "window_start" | "summary_end" = "window_start",
): Window {
  type Row = { start: number; summary: string | null; started_at: number; purges: number };
  const about = `SELECT ${from} AS start, summary, started_at, ${PURGES} AS purges FROM sessions WHERE id = ?`;
  const found = store.get<Row>(about, session);
  if (!found) return { ids: [], entries: [] };
  const sql = "SELECT id, entry FROM history WHERE session = ? AND id >= ? ORDER BY id";
  const rows = store.all<{ id: number; entry: string }>(sql, session, found.start);
  return {
    ids: rows.map((row) => row.id),
    entries: rows.map((row) => JSON.parse(row.entry)),
    summary: found.summary ?? undefined,
    startedAt: found.started_at,
    purges: found.purges,
  };
}

/** Adds a turn's entries and applies its losses. Returns the session, if there now is one. */
export function extendSession(
  services: Services,
  binding: Binding,
  { ids, entries }: Window,
  result: AgentResult,
): number | null {
  const { store, clock } = services;
  if (result.entries.length === 0) return binding.session;
  const session = sessionOf(services, binding);
  for (const id of ids.slice(ids.length - result.refused)) store.run("DELETE FROM history WHERE id = ?", id);
  for (const [index, entry] of entries.slice(0, result.faded).entries()) {
    if (imagesIn(entry).length === 0) continue;
    // It is read again, or a memory that was purged from it meanwhile would come back.
    const id = ids[index] ?? null;
    const row = store.get<{ entry: string }>("SELECT entry FROM history WHERE id = ?", id);
    if (row)
      store.run("UPDATE history SET entry = ? WHERE id = ?", JSON.stringify(withoutImages(JSON.parse(row.entry))), id);
  }
  const lastDropped = ids[result.dropped - 1];
  if (lastDropped !== undefined) {
    store.run("UPDATE sessions SET window_start = max(window_start, ? + 1) WHERE id = ?", lastDropped, session);
  }
  if (result.summaryRefused) {
    store.run("UPDATE sessions SET summary = NULL, summary_end = window_start WHERE id = ?", session);
  }
  const insert = "INSERT INTO history (session, entry, written_at) VALUES (?, ?, ?)";
  for (const entry of result.entries) store.run(insert, session, JSON.stringify(entry), clock.now());
  return session;
}

/** Of two that were written at once, the one that reaches further is kept. None is, of a window that was since purged. */
export function storeSummary(
  store: Store,
  session: number,
  { ids, entries, purges = 0 }: Window,
  { text, covers }: Summary,
): void {
  const sql = `UPDATE sessions SET summary = ?1, summary_end = ?2 + 1, window_start = max(window_start, ?2 + 1),
      summary_senders = (SELECT json_group_array(value) FROM
        (SELECT value FROM json_each(summary_senders) WHERE summary NOT NULL UNION SELECT value FROM json_each(?5)))
    WHERE id = ?3 AND summary_end <= ?2 AND ${PURGES} = ?4`;
  const senders = entries
    .slice(0, covers)
    .flatMap((entry) => (entry.role === "user" ? [entry, ...entry.parts] : []))
    .flatMap(({ sender }) => sender ?? []);
  store.run(sql, text, ids[covers - 1] ?? null, session, purges, JSON.stringify(senders));
}

/** Starts the binding's session, unless it has one or has gained one since it was read. Call inside a write. */
export function sessionOf({ store, clock }: Services, binding: Binding): number {
  const sql = "SELECT session FROM bindings WHERE conversation = ? AND owner = ? AND agent = ?";
  const started = binding.session ?? store.get<Pick<Binding, "session">>(sql, ...binding.key)?.session;
  if (started) return started;
  const { id } = store.run(
    "INSERT INTO sessions (conversation, started_at) VALUES (?, ?)",
    binding.key[0],
    clock.now(),
  );
  updateBinding(store, binding, "session", id);
  return id;
}
