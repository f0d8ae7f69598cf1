import type { HistoryEntry } from "../agents/agent.ts";
import type { ToolCall } from "../agents/models/model.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";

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

export function receiptsOf(store: Store, turn: number): Receipt[] {
  const sql =
    "SELECT tool, call, state, result, ended_at - started_at AS ms FROM tool_calls WHERE turn = ? ORDER BY id";
  return store
    .all<Omit<Receipt, "call"> & { call: string }>(sql, turn)
    .map((row) => ({ ...row, call: JSON.parse(row.call) }));
}

export function openReceipt({ store, clock }: Services, turn: number, tool: string, call: ToolCall): number {
  const sql = "INSERT INTO tool_calls (turn, tool, call, state, started_at) VALUES (?, ?, ?, 'running', ?)";
  return store.run(sql, turn, tool, JSON.stringify(call), clock.now()).id;
}

export function closeReceipt({ store, clock }: Services, id: number, state: CallState, result: string): void {
  store.run("UPDATE tool_calls SET state = ?, result = ?, ended_at = ? WHERE id = ?", state, result, clock.now(), id);
}

/** The calls as the model is to see them when their turn goes on. */
export function asSteps(receipts: Receipt[]): HistoryEntry[] {
  return receipts.flatMap(({ call, result }): HistoryEntry[] => [
    { role: "assistant", text: "", calls: [call] },
    { role: "tool", callId: call.id, name: call.name, text: result ?? MAY_HAVE_RUN },
  ]);
}
