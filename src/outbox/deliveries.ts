import type { ReplyTarget } from "../contract/index.ts";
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
  | "expired";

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
  draft_mode: OpenDraft["mode"] | null;
  draft_handle: string | null;
  attempts: number;
  unanswered: number;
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
  | "draft_mode"
  | "draft_handle"
  | "possible_repeat"
  | "markup"
  | "plain"
>;

export function replyTargetJson({ id, replyContext }: ReplyTarget): string {
  return JSON.stringify({ id, replyContext });
}

function expiryFromNow({ clock, config }: Services): number {
  return clock.now() + Math.round(config().delivery.expire_hours * HOUR);
}

export function nextPosition(store: Store, conversation: number): number {
  const sql = `SELECT coalesce(max(position), 0) + 1 AS position FROM deliveries
    WHERE conversation = ? AND state IN ('queued', 'sending', 'held')`;
  return store.get<{ position: number }>(sql, conversation)?.position ?? 1;
}

export function insertDelivery(services: Services, row: NewDelivery): void {
  const now = services.clock.now();
  services.store.run(
    `INSERT INTO deliveries (conversation, turn, position, state, key, in_reply_to, quote, draft_mode, draft_handle,
       possible_repeat, created_at, due_at, expires_at, markup, plain) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[row.conversation, row.turn, row.position, row.state, crypto.randomUUID(), row.in_reply_to, row.quote],
    ...[
      row.draft_mode,
      row.draft_handle,
      row.possible_repeat,
      now,
      now,
      expiryFromNow(services),
      row.markup,
      row.plain,
    ],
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
  } as const;
  for (const [index, plain] of parts.entries()) {
    insertDelivery(services, { ...common, position: delivery.position + index + 1, plain });
  }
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
  const sql = "SELECT state, count(*) AS count FROM deliveries WHERE state != 'sent' GROUP BY state";
  return Object.fromEntries(store.all<{ state: string; count: number }>(sql).map((row) => [row.state, row.count]));
}

export function hasDeliveries(store: Store, turn: number): boolean {
  return store.get("SELECT 1 FROM deliveries WHERE turn = ? LIMIT 1", turn) !== undefined;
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
