import type { MessageEvent } from "../contract/index.ts";
import type { Store } from "../store/store.ts";

/** What is to be done with a stored message. */
export type Route =
  | "agent"
  /** A command that takes its place in the queue. */
  | "command"
  /** Stands in the queue for itself and for the messages that were refused after it, to say so once. */
  | "overflow"
  /** A command that skips the queue. */
  | "instant"
  /** A correct code for claiming the first admin. */
  | "claim"
  /** Taken back with /stop before its turn began. */
  | "withdrawn";

/** Each conversation works through its queue in order, and beside that through the messages that skip it. */
export type Lane = "queue" | "express";

const IN_LANE: Record<Lane, string> = {
  queue: "route IN ('agent', 'command', 'overflow')",
  express: "route NOT IN ('agent', 'command', 'overflow')",
};

export interface StoredMessage {
  id: number;
  sender: string;
  route: Route;
  /** How many turns were begun for it and never ended, because the process died. */
  starts: number;
  receivedAt: number;
  event: MessageEvent;
}

export function laneOf(route: Route): Lane {
  return route === "agent" || route === "command" || route === "overflow" ? "queue" : "express";
}

export function findMessage(store: Store, bot: string, event: MessageEvent): number | undefined {
  const sql = "SELECT id FROM messages WHERE bot = ? AND chat = ? AND platform_id = ?";
  return store.get<{ id: number }>(sql, bot, event.conversation.chat, event.id)?.id;
}

export function insertMessage(
  store: Store,
  bot: string,
  conversation: number,
  { route, receivedAt, event }: Pick<StoredMessage, "route" | "receivedAt" | "event">,
): number {
  return store.run(
    "INSERT INTO messages (bot, chat, platform_id, conversation, sender, route, received_at, event) VALUES (?,?,?,?,?,?,?,?)",
    ...[
      bot,
      event.conversation.chat,
      event.id,
      conversation,
      event.sender.id,
      route,
      receivedAt,
      JSON.stringify(event),
    ],
  ).id;
}

export function countWaiting(store: Store, conversation: number): number {
  const sql = `SELECT count(*) AS count FROM messages WHERE conversation = ? AND turn IS NULL AND ${IN_LANE.queue}`;
  return store.get<{ count: number }>(sql, conversation)?.count ?? 0;
}

export function countAllWaiting(store: Store): number {
  return store.get<{ count: number }>("SELECT count(*) AS count FROM messages WHERE turn IS NULL")?.count ?? 0;
}

/** The first message after `afterId` that has not ended. */
export function nextWaiting(store: Store, conversation: number, lane: Lane, afterId = 0): StoredMessage | undefined {
  const row = store.get<Omit<StoredMessage, "event"> & { event: string }>(
    `SELECT id, sender, route, starts, received_at AS receivedAt, event FROM messages
     WHERE conversation = ? AND turn IS NULL AND id > ? AND ${IN_LANE[lane]} ORDER BY id LIMIT 1`,
    conversation,
    afterId,
  );
  return row && { ...row, event: JSON.parse(row.event) };
}

export function conversationsWithWaiting(store: Store): number[] {
  const sql = "SELECT conversation FROM messages WHERE turn IS NULL GROUP BY conversation ORDER BY min(id)";
  return store.all<{ conversation: number }>(sql).map((row) => row.conversation);
}

export function countStart(store: Store, messages: StoredMessage[], change: 1 | -1): void {
  for (const { id } of messages) store.run("UPDATE messages SET starts = starts + ? WHERE id = ?", change, id);
}

/** Takes back what a sender wrote before `beforeId` and no turn has begun on. Says whether there was any. */
export function withdrawWaiting(store: Store, conversation: number, sender: string, beforeId: number): boolean {
  const sql = `UPDATE messages SET route = 'withdrawn'
    WHERE conversation = ? AND turn IS NULL AND route = 'agent' AND sender = ? AND id < ?`;
  return store.run(sql, conversation, sender, beforeId).changes > 0;
}

export function textOf(event: Pick<MessageEvent, "parts">): string {
  return event.parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}
