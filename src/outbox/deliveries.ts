import type { ReplyTarget } from "../contract/index.ts";
import { FROM_PLATFORM } from "../inbox/messages.ts";
import { HOUR } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";

export type DeliveryState =
  | "queued"
  /** Recorded before a send, so that a crash during it is known to have an unknown outcome. */
  | "sending"
  | "sent"
  /** Waits until the user writes again. */
  | "held"
  /** Every attempt went unanswered. */
  | "uncertain"
  | "failed"
  | "expired"
  /** The operator gave it up, or it is an alert that no longer holds. */
  | "dropped";

/** A draft that stays in the chat until something finishes it. */
export interface OpenDraft {
  mode: "native" | "edit";
  handle: string;
}

export interface Delivery {
  id: number;
  conversation: number;
  turn: number | null;
  position: number;
  state: DeliveryState;
  key: string;
  /** A `ReplyTarget` as JSON. */
  in_reply_to: string | null;
  quote: 0 | 1;
  /** Said during a turn, and no part of its answer. */
  aside: 0 | 1;
  /** The channel whose parking it reports. */
  parked_channel: string | null;
  attachment: number | null;
  /** JSON. */
  buttons: string | null;
  draft_mode: OpenDraft["mode"] | null;
  draft_handle: string | null;
  /** The message whose allowance it goes under, and its number there. */
  booked_message: number | null;
  sequence: number | null;
  attempts: number;
  /** Attempts whose outcome is unknown. Those that are safe to repeat count as one. */
  unanswered: number;
  /** Whether its text is marked as a possible repeat. */
  possible_repeat: 0 | 1;
  platform_id: string | null;
  detail: string | null;
  created_at: number;
  due_at: number;
  expires_at: number;
  ended_at: number | null;
  markup: string | null;
  plain: string;
}

export type NewDelivery = Pick<
  Delivery,
  | "conversation"
  | "turn"
  | "position"
  | "state"
  | "in_reply_to"
  | "quote"
  | "aside"
  | "parked_channel"
  | "attachment"
  | "buttons"
  | "draft_mode"
  | "draft_handle"
  | "unanswered"
  | "possible_repeat"
  | "markup"
  | "plain"
>;

export function replyTargetJson({ id, replyContext }: ReplyTarget): string {
  return JSON.stringify({ id, replyContext });
}

export function expiryFromNow({ clock, config }: Services): number {
  return clock.now() + Math.round(config().delivery.expire_hours * HOUR);
}

/** Behind all that is unsent, and behind the turn's earlier parts, so that those can be read back in order. */
export function nextPosition(store: Store, conversation: number, turn: number | null): number {
  const sql = `SELECT coalesce(max(position), 0) + 1 AS position FROM deliveries
    WHERE (conversation = ? AND state IN ('queued', 'sending', 'held')) OR turn = ?`;
  return store.get<{ position: number }>(sql, conversation, turn)?.position ?? 1;
}

export function insertDelivery(services: Services, row: NewDelivery): void {
  const now = services.clock.now();
  services.store.run(
    `INSERT INTO deliveries (conversation, turn, position, state, key, in_reply_to, quote, draft_mode, draft_handle,
       unanswered, possible_repeat, created_at, due_at, expires_at, markup, plain, aside, attachment, buttons, parked_channel)
     VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[row.conversation, row.turn, row.position, row.state, crypto.randomUUID(), row.in_reply_to, row.quote],
    ...[row.draft_mode, row.draft_handle, row.unanswered, row.possible_repeat],
    ...[now, now, expiryFromNow(services), row.markup, row.plain, row.aside, row.attachment, row.buttons],
    row.parked_channel,
  );
}

export function updateDelivery(store: Store, id: number, change: Partial<Delivery>): void {
  const columns = Object.keys(change).map((column) => `${column} = ?`);
  store.run(`UPDATE deliveries SET ${columns.join(", ")} WHERE id = ?`, ...Object.values(change), id);
}

/** Puts plain `parts` directly behind a delivery, ahead of all that was queued after it. */
export function insertBehind(services: Services, delivery: Delivery, parts: string[]): void {
  services.store.run(
    "UPDATE deliveries SET position = position + ? WHERE conversation = ? AND state = 'queued' AND position > ?",
    ...[parts.length, delivery.conversation, delivery.position],
  );
  const common = {
    ...delivery,
    state: "queued",
    quote: 0,
    draft_mode: null,
    draft_handle: null,
    markup: null,
    buttons: null,
  } as const;
  for (const [index, plain] of parts.entries()) {
    insertDelivery(services, { ...common, position: delivery.position + index + 1, plain });
  }
}

/** Queues the first part of a turn's answer once more, to replace what its draft shows. */
export function finishDraftAgain(services: Services, turn: number, draft: OpenDraft): void {
  const { store } = services;
  const sql = "SELECT * FROM deliveries WHERE turn = ? AND NOT aside ORDER BY draft_handle IS NULL, id LIMIT 1";
  const first = store.get<Delivery>(sql, turn);
  if (!first) return;
  insertDelivery(services, {
    ...first,
    position: nextPosition(store, first.conversation, turn),
    state: "queued",
    draft_mode: draft.mode,
    draft_handle: draft.handle,
    // If the draft cannot be changed and this becomes a message of its own, it must be marked.
    unanswered: 1,
    possible_repeat: 0,
  });
}

export function nextQueued(store: Store, conversation: number): Delivery | undefined {
  const sql = "SELECT * FROM deliveries WHERE conversation = ? AND state = 'queued' ORDER BY position LIMIT 1";
  return store.get<Delivery>(sql, conversation);
}

// Repeating the partial index's own condition is what lets SQLite use it.
export function deliveriesIn(store: Store, state: Exclude<DeliveryState, "sent">): Delivery[] {
  return store.all<Delivery>("SELECT * FROM deliveries WHERE state != 'sent' AND state = ? ORDER BY id", state);
}

export function conversationsWithQueued(store: Store): number[] {
  const sql = "SELECT DISTINCT conversation FROM deliveries WHERE state != 'sent' AND state = 'queued'";
  return store.all<{ conversation: number }>(sql).map((row) => row.conversation);
}

export function countUnsent(store: Store): Partial<Record<DeliveryState, number>> {
  const sql =
    "SELECT state, count(*) AS count FROM deliveries WHERE state != 'sent' AND state != 'dropped' GROUP BY state";
  return Object.fromEntries(store.all<{ state: string; count: number }>(sql).map((row) => [row.state, row.count]));
}

/** Whether any of the turn's answer has been posted. */
export function hasDeliveries(store: Store, turn: number): boolean {
  return store.get("SELECT 1 FROM deliveries WHERE turn = ? AND NOT aside LIMIT 1", turn) !== undefined;
}

/** What was kept for a caller who has since hung up goes by the adapter after all. */
export function requeueUnclaimed(store: Store, turn: number): void {
  store.run("UPDATE deliveries SET state = 'queued' WHERE turn = ? AND state = 'sending' AND attempts = 0", turn);
}

export function hasHeld(store: Store, turn: number): boolean {
  return store.get("SELECT 1 FROM deliveries WHERE turn = ? AND state = 'held' LIMIT 1", turn) !== undefined;
}

export function isDelivering(store: Store, conversation: number): boolean {
  const sql = "SELECT 1 FROM deliveries WHERE conversation = ? AND state IN ('queued', 'sending') LIMIT 1";
  return store.get(sql, conversation) !== undefined;
}

/** The conversation's newest message, in the form of `in_reply_to`. */
export function newestReplyTarget(store: Store, conversation: number): string | undefined {
  const sql = `SELECT event FROM messages WHERE id = (SELECT max(id) FROM messages WHERE conversation = ? AND ${FROM_PLATFORM})`;
  const newest = store.get<{ event: string }>(sql, conversation);
  return newest && replyTargetJson(JSON.parse(newest.event));
}

/** What follows a held delivery waits with it, so that the parts of an answer stay in order. */
export function holdQueued(store: Store, conversation: number, detail: string): void {
  const sql = "UPDATE deliveries SET state = 'held', detail = ? WHERE conversation = ? AND state = 'queued'";
  store.run(sql, detail, conversation);
}

/** A new message renews the right to reply, so held deliveries go out as replies to it. Says whether there were any. */
export function releaseHeld(services: Services, conversation: number, message: ReplyTarget): boolean {
  const { changes } = services.store.run(
    `UPDATE deliveries SET state = 'queued', in_reply_to = ?, quote = 0, due_at = ?, expires_at = ?
     WHERE conversation = ? AND state = 'held'`,
    ...[replyTargetJson(message), services.clock.now(), expiryFromNow(services), conversation],
  );
  return changes > 0;
}
