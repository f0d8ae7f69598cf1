import {
  isBareMedia,
  type Lane,
  reachesAgent,
  textOf,
  type WaitingMessage,
  waitingIn,
  withEvent,
} from "../inbox/messages.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import type { Turn } from "./turn.ts";

const MOST_MERGED_FILES = 10;

/** A message that has been present at several crashes runs apart from others like it, so only the culprit is blamed. */
export function isSuspect({ config }: Services, { starts }: WaitingMessage): boolean {
  return starts > 0 && starts >= Math.floor(config().turns.max_crashes / 2);
}

/** The messages of a conversation's next turn, or how long to wait before there are any. */
export function pickTurn(services: Services, conversation: number, lane: Lane): Turn["messages"] | number | undefined {
  const waiting = waitingIn(services.store, conversation, lane);
  const waits = new Map<string, number>();
  for (const [index, first] of waiting.entries()) {
    if (waits.size > 0 && !reachesAgent(first.route)) break;
    if (waits.has(first.sender)) continue;
    const messages = gather(services, first, waiting.slice(index + 1));
    const waitMs = captionWaitMs(services, messages);
    if (waitMs <= 0) return messages;
    // Other people's words do not wait for this sender's caption.
    waits.set(first.sender, waitMs);
  }
  return waits.size > 0 ? Math.min(...waits.values()) : undefined;
}

/** What a sender wrote while waiting joins their turn, as far as the next command. A correction always does. */
function gather(services: Services, first: WaitingMessage, later: WaitingMessage[]): Turn["messages"] {
  const { store, config } = services;
  const messages: Turn["messages"] = [withEvent(store, first)];
  if (!reachesAgent(first.route) || isSuspect(services, first)) return messages;
  let room = config().turns.max_merged_characters - textOf(messages[0].event).length;
  let files = 0;
  let open = first.route !== "resume";
  for (const next of later) {
    open &&= reachesAgent(next.route);
    if (next.sender !== first.sender || next.route === "resume" || !(open || next.route === "steer")) continue;
    const message = withEvent(store, next);
    room -= textOf(message.event).length;
    files += message.event.parts.filter((part) => "source" in part).length;
    open &&= room >= 0 && files < MOST_MERGED_FILES && !isSuspect(services, next);
    if (open || next.route === "steer") messages.push(message);
  }
  return messages;
}

function captionWaitMs({ clock, config }: Services, messages: Turn["messages"]): number {
  const [first] = messages;
  if (!reachesAgent(first.route) || !messages.every(({ event }) => isBareMedia(event))) return 0;
  const { gather_seconds, longest_gather_seconds } = config().media;
  const last = messages.at(-1) ?? first;
  const until = Math.min(last.receivedAt + gather_seconds * SECOND, first.receivedAt + longest_gather_seconds * SECOND);
  // A clock that was set back must not hold the message for as long.
  return last.receivedAt > clock.now() ? 0 : until - clock.now();
}
