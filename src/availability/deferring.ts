import type { Gateway } from "../gateway.ts";
import { defer, waitingIn } from "../inbox/messages.ts";
import { zonedMinute } from "../runtime/calendar.ts";
import { isQueuedCommand } from "../turn/picking.ts";
import { postFor, vet } from "../turn/saying.ts";
import type { Turn } from "../turn/turn.ts";
import type { Closure } from "./closure.ts";

/** Leaves a turn's messages waiting, and tells their sender so unless one of theirs already waits. A command is always answered. */
export async function deferTurn(gateway: Gateway, turn: Turn, { opensAt, timezone }: Closure): Promise<void> {
  const { store, callers } = gateway;
  const { address, actor, messages, notices } = turn;
  const isCommand = messages.some(({ event }) => isQueuedCommand(event));
  const told =
    !isCommand &&
    waitingIn(store, address.conversation.id, "queue").some(
      ({ route, sender }) => route === "deferred" && sender === actor.id,
    );
  const plain = notices.hours[isCommand ? "commandWaits" : "waits"](zonedMinute(opensAt, timezone));
  const { replies } = await vet(gateway, turn, told ? [] : [{ plain }]);
  const write = (): boolean => defer(store, messages) && postFor(gateway, turn, replies, { aside: true });
  const forCaller = await store.insist(() => (told ? store.note(write) : store.commit(write)));
  for (const { id } of messages) callers.answer(id, forCaller);
}
