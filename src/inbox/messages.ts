import type { MessageEvent, Part } from "../contract/index.ts";
import type { Store } from "../store/store.ts";

/** Each conversation works through its queue in order, and beside that through the messages that skip it. */
export type Lane = "queue" | "express";

/** What is to be done with a stored message, and in which lane. */
const LANES = {
  agent: "queue",
  /** Group talk that the agent answers only if it judges that it should. */
  maybe: "queue",
  /** A correction to the sender's running turn. */
  steer: "queue",
  /** Runs an approved tool call. It goes to the front. */
  resume: "queue",
  /** A reminder or a schedule whose time has come. */
  due: "queue",
  /** A command that takes its place in the queue. */
  command: "queue",
  /** Stands in the queue for itself and for the messages that were refused after it, to say so once. */
  overflow: "queue",
  /** A command that skips the queue. */
  instant: "express",
  /** A correct code for claiming the first admin. */
  claim: "express",
  /** The first message past its sender's rate. */
  limited: "express",
  /** Taken back with /stop before its turn began. */
  withdrawn: "express",
} as const satisfies Record<string, Lane>;

export type Route = keyof typeof LANES;

export function laneOf(route: Route): Lane {
  return LANES[route];
}

export function reachesAgent(route: Route): boolean {
  return route === "agent" || route === "maybe" || route === "steer" || route === "resume" || route === "due";
}

export function isCommand(route: Route): boolean {
  return route === "instant" || route === "command";
}

export interface WaitingMessage {
  id: number;
  sender: string;
  route: Route;
  /** How many turns were begun for it and never ended, because the process died. */
  starts: number;
  receivedAt: number;
}

export interface StoredMessage extends WaitingMessage {
  event: MessageEvent;
}

// Left to itself, SQLite prefers to scan the index of all messages.
const WAITING = "messages INDEXED BY messages_waiting WHERE turn IS NULL";

export function findMessage(store: Store, bot: string, event: MessageEvent): number | undefined {
  const sql = "SELECT id FROM messages WHERE bot = ? AND chat = ? AND platform_id = ?";
  return store.get<{ id: number }>(sql, bot, event.conversation.chat, event.id)?.id;
}

/** `key` is what duplicates are recognised by. */
export function insertMessage(
  store: Store,
  bot: string,
  conversation: number,
  { route, receivedAt, event }: Pick<StoredMessage, "route" | "receivedAt" | "event">,
  key: string = event.id,
): number {
  const values = [bot, event.conversation.chat, key, conversation, event.sender.id, route, receivedAt];
  return store.run(
    "INSERT INTO messages (bot, chat, platform_id, conversation, sender, route, received_at, event) VALUES (?,?,?,?,?,?,?,?)",
    ...values,
    JSON.stringify(event),
  ).id;
}

/** The messages that have not ended, in the order of their turns. */
export function waitingIn(store: Store, conversation: number, lane: Lane): WaitingMessage[] {
  const sql = `SELECT id, sender, route, starts, received_at AS receivedAt FROM ${WAITING} AND conversation = ?
    ORDER BY route != 'resume', id`;
  return store.all<WaitingMessage>(sql, conversation).filter(({ route }) => LANES[route] === lane);
}

export function withEvent(store: Store, message: WaitingMessage): StoredMessage {
  const row = store.get<{ event: string }>("SELECT event FROM messages WHERE id = ?", message.id);
  return { ...message, event: JSON.parse(row?.event ?? "") };
}

/** For a message whose files nobody will read, since they may be in it whole. */
export function withoutMedia(event: MessageEvent): MessageEvent {
  const words = (parts: Part[]): Part[] => parts.filter((part) => !("source" in part));
  const { parts, quote } = event;
  return { ...event, parts: words(parts), quote: quote && { ...quote, parts: words(quote.parts) } };
}

export function rewriteEvent(store: Store, id: number, event: MessageEvent): void {
  store.run("UPDATE messages SET event = ? WHERE id = ?", JSON.stringify(event), id);
}

export function countAllWaiting(store: Store): number {
  return store.get<{ count: number }>(`SELECT count(*) AS count FROM ${WAITING}`)?.count ?? 0;
}

export function conversationsWithWaiting(store: Store): number[] {
  const sql = `SELECT conversation FROM ${WAITING} GROUP BY conversation ORDER BY min(id)`;
  return store.all<{ conversation: number }>(sql).map((row) => row.conversation);
}

/** A sender's commands whose results the chat has not yet been given. */
export function countOpenCommands(store: Store, conversation: number, sender: string): number {
  const sql = `SELECT count(*) AS count FROM messages WHERE sender = ?2 AND route IN ('instant', 'command') AND id IN (
    SELECT id FROM ${WAITING} AND conversation = ?1
    UNION SELECT turn FROM deliveries WHERE conversation = ?1 AND state = 'queued')`;
  return store.get<{ count: number }>(sql, conversation, sender)?.count ?? 0;
}

export function countStart(store: Store, messages: StoredMessage[], change: 1 | -1): void {
  for (const { id } of messages) store.run("UPDATE messages SET starts = starts + ? WHERE id = ?", change, id);
}

/** Takes back messages that no turn has begun on. */
export function withdraw(store: Store, messages: WaitingMessage[]): void {
  for (const { id } of messages) store.run("UPDATE messages SET route = 'withdrawn' WHERE id = ?", id);
}

export function textOf(event: Pick<MessageEvent, "parts">): string {
  return event.parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

/** A picture, film or file with no words, which a caption often follows. A voice message is its own words. */
export function isBareMedia({ parts }: { parts: Part[] }): boolean {
  return parts.length > 0 && parts.every(({ type }) => type === "image" || type === "video" || type === "file");
}
