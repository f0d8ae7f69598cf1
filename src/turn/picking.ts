import type { Closure } from "../availability/closure.ts";
import { parseCommand, routeOf } from "../commands/table.ts";
import type { MessageEvent } from "../contract/index.ts";
import {
  isBareMedia,
  isQuestion,
  type Lane,
  reachesAgent,
  textOf,
  type WaitingMessage,
  waitingIn,
  withEvent,
} from "../inbox/messages.ts";
import { mediaPartsOf } from "../media/rows.ts";
import { MINUTE, SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { LONGEST_QUOTE } from "./labels.ts";
import type { Turn } from "./turn.ts";

type Picked = Turn["messages"] | number | undefined;

const MOST_MERGED_FILES = 10;

/** A message that has been present at several crashes runs apart from others like it, so only the culprit is blamed. */
export function isSuspect({ config }: Services, { starts }: WaitingMessage): boolean {
  return starts > 0 && starts >= Math.floor(config().turns.max_crashes / 2);
}

/** The messages of a conversation's next turn, or how long to wait before there are any. */
export function pickTurn(services: Services, conversation: number, lane: Lane, closure?: Closure): Picked {
  const waiting = waitingIn(services.store, conversation, lane);
  const picked = pickFrom(services, readyAmong(services, waiting, closure !== undefined));
  if (!closure || picked !== undefined || waiting.length === 0) return picked;
  // A timer does not notice that the clock is set, or that the machine sleeps.
  return Math.min(Math.max(closure.opensAt - services.clock.now(), SECOND), MINUTE);
}

/** A command such as /new keeps its place: behind a deferred message it is deferred too, and then is a command again. */
function readyAmong({ store }: Services, waiting: WaitingMessage[], closed: boolean): WaitingMessage[] {
  let behind = false;
  return waiting.flatMap((message): WaitingMessage | [] => {
    const deferred = message.route === "deferred";
    if (message.route === "command" || (deferred && isQueuedCommand(withEvent(store, message).event))) {
      if (!behind || message.starts > 0) return { ...message, route: "command" };
      return deferred ? [] : { ...message, route: "deferred" };
    }
    if (!closed || !deferred || !heedsHours(message)) return message;
    behind = true;
    return [];
  });
}

export function isQueuedCommand(event: MessageEvent): boolean {
  const command = parseCommand(textOf(event));
  return command !== undefined && routeOf(command) === "command";
}

/** Commands, what was scheduled or approved, and work that had begun before a crash go on outside working hours. */
export function heedsHours({ route, starts }: WaitingMessage): boolean {
  return starts === 0 && (isQuestion(route) || route === "maybe");
}

function pickFrom(services: Services, waiting: WaitingMessage[]): Picked {
  const waits = new Map<string, number>();
  for (const [index, first] of waiting.entries()) {
    if (waits.has(first.sender)) continue;
    const later = waiting.slice(index + 1);
    const messages = gather(services, first, later);
    const waitMs = captionWaitMs(services, messages, later);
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
  if (!reachesAgent(first.route) || first.route === "due") return messages;
  let room = config().turns.max_merged_characters - lengthOf(messages[0].event);
  let files = mediaPartsOf(messages[0].event).length;
  let open = first.route !== "resume" && !isSuspect(services, first);
  for (const next of later) {
    open &&= reachesAgent(next.route);
    const corrects = next.route === "steer" && !isSuspect(services, next);
    if (next.sender !== first.sender || next.route === "resume" || next.route === "due" || !(open || corrects))
      continue;
    const message = withEvent(store, next);
    const more = mediaPartsOf(message.event).length;
    room -= lengthOf(message.event);
    files += more;
    open &&= room >= 0 && (more === 0 || files <= MOST_MERGED_FILES) && !isSuspect(services, next);
    if (open || corrects) messages.push(message);
  }
  return messages;
}

function lengthOf(event: MessageEvent): number {
  return textOf(event).length + (event.quote ? Math.min(textOf(event.quote).length, LONGEST_QUOTE) : 0);
}

function captionWaitMs({ clock, config }: Services, messages: Turn["messages"], later: WaitingMessage[]): number {
  const [first] = messages;
  if (!reachesAgent(first.route) || !messages.every(({ event }) => isBareMedia(event))) return 0;
  // No caption can join across a command, or across a message that had to be left for the next turn.
  const own = later.filter(({ sender }) => sender === first.sender);
  if (own.length >= messages.length || !later.every(({ route }) => reachesAgent(route))) return 0;
  const { gather_seconds, longest_gather_seconds } = config().media;
  const last = messages.at(-1) ?? first;
  const until = Math.min(last.receivedAt + gather_seconds * SECOND, first.receivedAt + longest_gather_seconds * SECOND);
  // A clock that was set back must not hold the message for as long.
  return last.receivedAt > clock.now() ? 0 : until - clock.now();
}
