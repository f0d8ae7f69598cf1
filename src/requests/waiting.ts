import type { Gateway } from "../gateway.ts";
import { abortable } from "../runtime/signals.ts";
import { addReceipt } from "../tools/journal.ts";
import { postFor, vet } from "../turn/saying.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import { type AskedCall, draftRequest, obstacleToAsking } from "./asking.ts";

/** Asks while the turn goes on, and waits for the word that `waiters` is given. However it ends, the request is closed. */
export async function askAndWait(
  gateway: Gateway,
  turn: LinkedTurn,
  asked: AskedCall,
  signal: AbortSignal,
  waiters: Map<string, (granted: boolean) => void>,
): Promise<boolean> {
  const { store, callers } = gateway;
  const { code, reply, write } = draftRequest(gateway, turn, asked, "waiter");
  const { replies, cancelled } = await vet(gateway, turn, [reply]);
  if (signal.aborted) return false;
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const ask = (): { forCaller: boolean } | undefined => {
    // Looked at inside the write, so that requests made at once are counted.
    const obstacle = cancelled ?? obstacleToAsking(gateway, turn, asked.kind);
    if (obstacle !== undefined) return void addReceipt(gateway, turn.id, asked, "cancelled", `Not asked: ${obstacle}`);
    write();
    return { forCaller: postFor(gateway, turn, replies, { aside: true }) };
  };
  waiters.set(code, resolve);
  try {
    const posted = await store.insist(() => store.commit(ask));
    if (!posted) return false;
    if (posted.forCaller) callers.pause(turn, asked.kind);
    const granted = await abortable(promise, signal).catch(() => undefined);
    if (granted !== undefined) return granted;
    const close = "UPDATE approvals SET state = 'withdrawn' WHERE code = ? AND state = 'pending'";
    // One that is left open is closed at the next start.
    if (!store.closed) await store.insist(() => store.note(() => store.run(close, code)));
    return false;
  } finally {
    waiters.delete(code);
  }
}
