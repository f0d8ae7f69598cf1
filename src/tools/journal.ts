import type { HistoryEntry } from "../agents/agent.ts";
import type { ToolCall } from "../agents/models/model.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { LinkedTurn, TurnResult } from "../turn/turn.ts";

export type CallState =
  /** Recorded before the call, so that after a crash it is known that it may have run. */
  | "running"
  | "ok"
  | "failed"
  /** It left, and no answer came. */
  | "uncertain"
  /** A hook, or a missing tool or admin, kept it from running. */
  | "cancelled"
  | "asked";

/** Turnpike's own record of one tool call. Nothing that a model writes can add or change one. */
export interface Receipt {
  tool: string;
  call: ToolCall;
  state: CallState;
  result: string | null;
  ms: number | null;
}

export const MAY_HAVE_RUN = "This call was interrupted, and may have taken effect. Do not repeat it; tell the user.";

/** The calls that post to the chat: the built-in tool, and the command that it shares its work with. */
export const SENDING: readonly string[] = ["send_message", "channel.send"];

/** Stands for a name that the model made up, which would otherwise be its way to write into a receipt. */
export const UNKNOWN_TOOL = "(unknown)";

export function receiptsOf(store: Store, turn: number): Receipt[] {
  const sql =
    "SELECT tool, call, state, result, ended_at - started_at AS ms FROM tool_calls WHERE turn = ? ORDER BY id";
  return store
    .all<Omit<Receipt, "call"> & { call: string }>(sql, turn)
    .map((row) => ({ ...row, call: JSON.parse(row.call) }));
}

/** Those that were made, and those that are being made. */
export function countSends(store: Store, turn: number): number {
  const sql = "SELECT tool FROM tool_calls WHERE turn = ? AND state IN ('ok', 'running')";
  return store.all<{ tool: string }>(sql, turn).filter(({ tool }) => SENDING.includes(tool)).length;
}

export function openReceipt({ store }: Services, turn: number, tool: string, call: ToolCall, at: number): number {
  const sql = "INSERT INTO tool_calls (turn, tool, call, state, started_at) VALUES (?, ?, ?, 'running', ?)";
  return store.run(sql, turn, tool, JSON.stringify(call), at).id;
}

export function closeReceipt({ store, clock }: Services, id: number, state: CallState, result: string): void {
  store.run("UPDATE tool_calls SET state = ?, result = ?, ended_at = ? WHERE id = ?", state, result, clock.now(), id);
}

/** For a call that was not made. */
export function addReceipt(
  services: Services,
  turn: number,
  { tool, call }: Pick<Receipt, "tool" | "call">,
  state: "cancelled" | "asked",
  result: string,
): void {
  closeReceipt(services, openReceipt(services, turn, tool, call, services.clock.now()), state, result);
}

export function isSame(one: ToolCall, other: ToolCall): boolean {
  return one.name === other.name && Bun.deepEquals(one.input, other.input);
}

/** What the chat is told of a turn's calls, whatever the model says of them. */
export function receiptNotes(
  { notices, config, agent }: LinkedTurn,
  receipts: Receipt[],
  outcome: TurnResult["outcome"],
): string[] {
  const interrupted = receipts.filter(({ state }) => state === "running" || state === "uncertain");
  const notes = interrupted.map(({ tool }) => notices.toolInterrupted(tool));
  // Of the built-in tools, those that have an effect are never repeated.
  const effects = receipts.filter(({ tool, state }) => state === "ok" && tool.includes("/"));
  for (const receipt of effects) {
    const same = effects.filter(({ call }) => isSame(call, receipt.call));
    if (same.length > 1 && same[0] === receipt) notes.push(notices.toolRepeated(receipt.tool, same.length));
  }
  // An answer with no calls gets the line too, or a model could write one of its own there.
  const asked = config.agents.get(agent)?.show_receipts && (receipts.length > 0 || outcome === "replied");
  // Whoever is told to try again must know what has been done already.
  const needed = outcome === "failed" && effects.length > 0;
  if (!asked && !needed) return notes;
  const calls = receipts.map(({ tool, state }) => `${tool} (${notices.callState[state]})`);
  return [...notes, `${notices.receipts} ${calls.join(", ") || notices.noReceipts}`];
}

/** The calls as the model is to see them when their turn goes on. */
export function asSteps(receipts: Receipt[]): HistoryEntry[] {
  return receipts.flatMap(({ call, result }): HistoryEntry[] => [
    { role: "assistant", text: "", calls: [call] },
    { role: "tool", callId: call.id, name: call.name, text: result ?? MAY_HAVE_RUN },
  ]);
}
