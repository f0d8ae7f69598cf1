import type { Channels } from "../channels/channels.ts";
import { conversationsWithQueued } from "../outbox/deliveries.ts";
import { DAY } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { conversationById } from "./conversations.ts";
import { conversationsWithWaiting, countAllWaiting, waitingIn } from "./messages.ts";

// Working hours may be a week away, and until then such a message has lost no time.
const LONGEST_DEFERRAL_MS = 7 * DAY;

/** The channels that are not running, and have messages or replies waiting for them. */
export function strandedChannels({ store }: Services, channels: Channels): string[] {
  const waiting = [...conversationsWithWaiting(store), ...conversationsWithQueued(store)];
  const names = new Set(waiting.flatMap((id) => conversationById(store, id)?.channel ?? []));
  return [...names].filter((name) => !channels.live(name));
}

/** Ends the waiting messages of the channels that `isGone` names, if they came before `moment`. */
export async function giveUpWaiting(
  { store, clock }: Services,
  isGone: (channel: string) => boolean,
  { before, detail }: { before: number; detail: string },
): Promise<void> {
  const write = (): void => {
    for (const conversation of conversationsWithWaiting(store)) {
      if (!isGone(conversationById(store, conversation)?.channel ?? "")) continue;
      for (const { id, route, receivedAt } of [
        ...waitingIn(store, conversation, "queue"),
        ...waitingIn(store, conversation, "express"),
      ]) {
        if (receivedAt + (route === "deferred" ? LONGEST_DEFERRAL_MS : 0) >= before) continue;
        store.run(
          "INSERT INTO turns (id, conversation, outcome, reason, detail, started_at, ended_at) VALUES (?,?,'failed','expired',?,?,?)",
          ...[id, conversation, detail, clock.now(), clock.now()],
        );
        store.run("UPDATE messages SET turn = id WHERE id = ?", id);
      }
    }
  };
  if (countAllWaiting(store) > 0) await store.note(write);
}
