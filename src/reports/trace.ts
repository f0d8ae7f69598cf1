import type { MessageEvent } from "../contract/index.ts";
import type { Refusal } from "../inbox/refusals.ts";
import type { DeliveryState } from "../outbox/deliveries.ts";
import type { Store } from "../store/store.ts";

export interface TraceFilter {
  channel?: string;
  chat?: string;
  limit: number;
}

export interface TracedDelivery {
  state: DeliveryState;
  attempts: number;
  possibleRepeat: boolean;
  detail?: string;
}

/** Where one message stopped, and why. It holds no text that anyone wrote. */
export interface TraceEntry {
  at: number;
  channel: string;
  chat: string;
  thread?: string;
  /** Absent for a notice that answers no message. */
  sender?: string;
  senderName?: string;
  messageId?: string;
  /** `refused`, `waiting`, `running`, `notice`, or the outcome of its turn. */
  verdict: string;
  reason?: string;
  detail?: string;
  agent?: string;
  turn?: number;
  /** Milliseconds from its arrival. */
  timing?: { started: number; firstText?: number; ended: number };
  deliveries: TracedDelivery[];
}

const MATCHES = "(?1 IS NULL OR c.channel = ?1) AND (?2 IS NULL OR c.chat = ?2)";

/** The most recent entries, oldest first. */
export function traceOf(store: Store, { channel, chat, limit }: TraceFilter): TraceEntry[] {
  const filter = [channel ?? null, chat ?? null, limit] as const;
  const entries = [...messages(store, filter), ...refusals(store, filter), ...notices(store, filter)];
  return entries
    .reverse()
    .sort((a, b) => a.at - b.at)
    .slice(-limit);
}

type Filter = readonly [channel: string | null, chat: string | null, limit: number];
type Place = Pick<TraceEntry, "at" | "channel" | "chat">;

interface MessageRow extends Place {
  thread: string;
  event: string;
  starts: number;
  turn: number | null;
  agent: string | null;
  outcome: string | null;
  reason: string | null;
  detail: string | null;
  started_at: number;
  first_text_at: number | null;
  ended_at: number;
}

function messages(store: Store, filter: Filter): TraceEntry[] {
  const rows = store.all<MessageRow>(
    `SELECT m.received_at AS at, c.channel, c.chat, c.thread, m.event, m.starts, m.turn,
       t.agent, t.outcome, t.reason, t.detail, t.started_at, t.first_text_at, t.ended_at
     FROM messages m JOIN conversations c ON c.id = m.conversation LEFT JOIN turns t ON t.id = m.turn
     WHERE ${MATCHES} ORDER BY m.id DESC LIMIT ?3`,
    ...filter,
  );
  return rows.map(({ at, channel, chat, turn, ...row }) => {
    const { id, sender } = JSON.parse(row.event) as MessageEvent;
    const entry = {
      at,
      channel,
      chat,
      thread: row.thread || undefined,
      sender: sender.id,
      senderName: sender.name,
      messageId: id,
    };
    if (turn === null || row.outcome === null)
      return { ...entry, verdict: row.starts > 0 ? "running" : "waiting", deliveries: [] };
    return {
      ...entry,
      verdict: row.outcome,
      reason: row.reason ?? undefined,
      detail: row.detail ?? undefined,
      agent: row.agent ?? undefined,
      turn,
      timing: {
        started: row.started_at - at,
        firstText: row.first_text_at ? row.first_text_at - at : undefined,
        ended: row.ended_at - at,
      },
      deliveries: store
        .all<DeliveryRow>(`SELECT ${DELIVERY} FROM deliveries d WHERE turn = ? ORDER BY id`, turn)
        .map(toDelivery),
    };
  });
}

interface RefusalRow extends Place {
  sender: string;
  sender_name: string | null;
  verdict: Refusal;
}

function refusals(store: Store, filter: Filter): TraceEntry[] {
  const sql = `SELECT received_at AS at, channel, chat, sender, sender_name, verdict FROM refusals c
    WHERE ${MATCHES} ORDER BY id DESC LIMIT ?3`;
  return store.all<RefusalRow>(sql, ...filter).map(({ sender_name, verdict, ...row }) => ({
    ...row,
    senderName: sender_name ?? undefined,
    verdict: "refused",
    reason: verdict,
    detail: explain(verdict, row),
    deliveries: [],
  }));
}

function explain(refusal: Refusal, { channel, chat, sender }: Place & { sender: string }): string {
  const table = `[channels.${channel}]`;
  return {
    "own-message": "The bot never answers itself.",
    "other-bot": `Bots are ignored. To admit this one, add ${JSON.stringify(sender)} to allow_users under ${table}.`,
    "user-not-allowed": `To admit this person, add ${JSON.stringify(sender)} to allow_users under ${table}.`,
    "group-not-allowed": `To admit this group, add ${JSON.stringify(chat)} to allow_groups under ${table}.`,
    "no-link": `No agent is linked to this chat. Set agent under ${table}, or add a [[links]] entry.`,
    "not-addressed": "In a group the bot answers mentions, replies to it and commands.",
    duplicate: "The platform delivered this message again. It is handled once.",
    "too-many-waiting": "More messages were waiting in this conversation than turns.max_waiting allows.",
  }[refusal];
}

const DELIVERY = "d.state, d.attempts, d.possible_repeat, d.detail";

interface DeliveryRow {
  state: DeliveryState;
  attempts: number;
  possible_repeat: number;
  detail: string | null;
}

function toDelivery({ state, attempts, possible_repeat, detail }: DeliveryRow): TracedDelivery {
  return { state, attempts, possibleRepeat: possible_repeat === 1, detail: detail ?? undefined };
}

function notices(store: Store, filter: Filter): TraceEntry[] {
  const rows = store.all<Place & DeliveryRow>(
    `SELECT d.created_at AS at, c.channel, c.chat, ${DELIVERY} FROM deliveries d JOIN conversations c ON c.id = d.conversation
     WHERE d.turn IS NULL AND ${MATCHES} ORDER BY d.id DESC LIMIT ?3`,
    ...filter,
  );
  return rows.map((row) => ({
    at: row.at,
    channel: row.channel,
    chat: row.chat,
    verdict: "notice",
    deliveries: [toDelivery(row)],
  }));
}
