// Takes memories back from wherever an agent was given them.
import type { HistoryEntry } from "../agents/agent.ts";
import type { ToolCall } from "../agents/models/model.ts";
import type { Gateway } from "../gateway.ts";
import type { Store } from "../store/store.ts";
import { isSame } from "../tools/journal.ts";
import type { Values } from "./rows.ts";

interface Use {
  memory: number;
  turn: number;
  session: number | null;
  history: number | null;
}

const REMOVED = "[This was done. Its result has since been removed, for privacy.]";

/** Purges the rows of memory_uses that match `condition`. Call inside a write. */
export function purge(gateway: Gateway, condition: string, values: Values): void {
  const { store, turns } = gateway;
  const uses = store.all<Use>(`DELETE FROM memory_uses WHERE ${condition} RETURNING *`, values);
  const idsOf = (some: Use[]): Set<number> => new Set(some.map(({ memory }) => memory));
  type Running = { conversation: number; sender: string };
  const running: Running[] = [];

  for (const [turn, some] of Map.groupBy(uses, ({ turn }) => turn)) {
    purgeReceipts(store, turn, idsOf(some));
    running.push(
      ...store.all<Running>("SELECT conversation, sender FROM messages WHERE id = ? AND turn IS NULL", turn),
    );
  }
  for (const [session, some] of Map.groupBy(uses, ({ session }) => session)) {
    if (session === null) continue;
    const from = some.reduce((first, { history }) => Math.min(first, history ?? 0), Number.MAX_SAFE_INTEGER);
    purgeSession(store, session, from, idsOf(some));
    const sql = `SELECT m.conversation, m.sender FROM bindings b JOIN messages m USING (conversation)
      WHERE b.session = ? AND m.turn IS NULL AND m.starts > 0 AND b.owner IN ('', m.sender)`;
    running.push(...store.all<Running>(sql, session));
  }
  // A running turn has its own copy of all this, so it starts again from what is stored.
  for (const { conversation, sender } of running) store.afterCommit(() => turns.restart(conversation, sender));
}

/** Whether a call gave one of these memories. Each is a line that begins with its id: see lines.ts. */
function gave({ name, input }: ToolCall, result: string | null, ids: Set<number>): boolean {
  if (!/memory/i.test(name === "command" ? String(input.name) : name)) return false;
  return [...(result ?? "").matchAll(/^#(\d+) /gm)].some(([, id]) => ids.has(Number(id)));
}

/** What was asked for may be the memory's own text, so only the kind of call stays. */
function emptied(call: ToolCall): ToolCall {
  const kept = call.name === "command" ? "name" : "action";
  return { ...call, input: Object.fromEntries(Object.entries(call.input).filter(([key]) => key === kept)) };
}

function purgeReceipts(store: Store, turn: number, ids: Set<number>): void {
  type Row = { id: number; call: string; result: string | null };
  for (const row of store.all<Row>("SELECT id, call, result FROM tool_calls WHERE turn = ?", turn)) {
    const call: ToolCall = JSON.parse(row.call);
    if (!gave(call, row.result, ids)) continue;
    const sql = "UPDATE tool_calls SET call = ?, result = ? WHERE id = ?";
    store.run(sql, JSON.stringify(emptied(call)), REMOVED, row.id);
    purgeAsking(store, turn, call);
  }
}

/** A call that had to be confirmed is also in its request, and in a receipt of the turn that asked. */
function purgeAsking(store: Store, turn: number, made: ToolCall): void {
  const same = <Row extends { call: string }>(sql: string, id: number): Row[] =>
    store.all<Row>(sql, id).flatMap((row) => {
      const call: ToolCall = JSON.parse(row.call);
      return isSame(call, made) ? { ...row, call: JSON.stringify(emptied(call)) } : [];
    });
  const requests = `SELECT code, turn, call FROM approvals
    WHERE conversation = (SELECT conversation FROM messages WHERE id = ?1) AND ?1 IN (child, turn)`;
  const receipts = "SELECT id, call FROM tool_calls WHERE turn = ? AND state = 'asked'";
  for (const request of same<{ code: string; turn: number; call: string }>(requests, turn)) {
    store.run("UPDATE approvals SET call = ?, input = '{}' WHERE code = ?", request.call, request.code);
    for (const { id, call } of same<{ id: number; call: string }>(receipts, request.turn))
      store.run("UPDATE tool_calls SET call = ? WHERE id = ?", call, id);
  }
}

/** `from` is the first row of its history that was given one of them. */
function purgeSession(store: Store, session: number, from: number, ids: Set<number>): void {
  const sql = "SELECT id, entry FROM history WHERE session = ? AND instr(lower(entry), 'memory') ORDER BY id";
  const resultsSql = "SELECT id, entry FROM history WHERE session = ? AND id > ? ORDER BY id LIMIT ?";
  const rowsOf = (query: string, ...values: number[]): { id: number; entry: HistoryEntry }[] =>
    store
      .all<{ id: number; entry: string }>(query, session, ...values)
      .map(({ id, entry }) => ({ id, entry: JSON.parse(entry) }));
  const rewrite = (id: number, entry: HistoryEntry): unknown =>
    store.run("UPDATE history SET entry = ? WHERE id = ?", JSON.stringify(entry), id);

  const giving: ToolCall[] = [];
  // Newest first: a call that waited for a confirmation is also there earlier, without its result.
  for (const { id, entry } of rowsOf(sql).reverse()) {
    if (entry.role === "user") {
      const parts = entry.parts.filter((part) => part.tag !== "memory" || !ids.has(part.memory));
      if (parts.length < entry.parts.length) rewrite(id, { ...entry, parts });
    }
    if (entry.role !== "assistant" || !entry.calls) continue;
    for (const { id: row, entry: result } of rowsOf(resultsSql, id, entry.calls.length)) {
      if (result.role !== "tool") continue;
      const call = entry.calls.find(({ id }) => id === result.callId);
      if (!call || !gave(call, result.text, ids)) continue;
      giving.push(call);
      rewrite(row, { ...result, text: REMOVED });
    }
    const calls = entry.calls.map((call) => (giving.some((other) => isSame(call, other)) ? emptied(call) : call));
    if (calls.some((call, index) => call !== entry.calls?.[index]))
      rewrite(id, { role: "assistant", text: entry.text, calls });
  }

  const unsummarise = "UPDATE sessions SET summary = NULL, summary_end = window_start WHERE id = ? AND summary_end > ?";
  store.run(unsummarise, session, from);
  // This voids a summary that is being written.
  const count = `INSERT INTO memory_purges SELECT id, 1 FROM sessions WHERE id = ? ON CONFLICT DO UPDATE SET count = count + 1`;
  store.run(count, session);
}

/** Purges these memories from one session, and from the turn that runs in it. Call inside a write. */
export function purgeHere(gateway: Gateway, session: number | null, turn: number, ids: number[]): void {
  const condition = "memory IN (SELECT value FROM json_each($ids)) AND (session = $session OR turn = $turn)";
  purge(gateway, condition, { ids: JSON.stringify(ids), session, turn });
}
