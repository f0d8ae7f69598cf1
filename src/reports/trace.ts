import type { MessageEvent } from "../contract/index.ts";
import type { Refusal } from "../inbox/refusals.ts";
import type { DeliveryState } from "../outbox/deliveries.ts";
import type { Store } from "../store/store.ts";
import { type CallState, receiptsOf } from "../tools/journal.ts";
import type { Totals } from "../turn/usage.ts";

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
  /** `refused`, `heard`, `waiting`, `running`, `notice`, or the outcome of its turn. */
  verdict: string;
  reason?: string;
  detail?: string;
  agent?: string;
  turn?: number;
  /** The blocked turn that this one continues. */
  parent?: number;
  /** Milliseconds from its arrival. */
  timing?: { started: number; firstText?: number; ended: number };
  usage?: Totals & { model: string; ms: number };
  tools?: { tool: string; state: CallState; ms?: number }[];
  deliveries: TracedDelivery[];
}

type Filter = readonly [channel: string | null, chat: string | null, limit: number];
type Place = Pick<TraceEntry, "at" | "channel" | "chat">;

const MATCHES = "(?1 IS NULL OR c.channel = ?1) AND (?2 IS NULL OR c.chat = ?2)";
const DELIVERY = "d.state, d.attempts, d.possible_repeat, d.detail";

/** The most recent entries, oldest first. */
export function traceOf(store: Store, { channel, chat, limit }: TraceFilter): TraceEntry[] {
  const filter = [channel ?? null, chat ?? null, limit] as const;
  const entries = [messages, heard, refusals, notices].flatMap((read) => read(store, filter));
  return entries
    .reverse()
    .sort((a, b) => a.at - b.at)
    .slice(-limit);
}

/** SQL's absent values, as JSON leaves them out. */
function present<Row extends object>(row: Row): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)) as Row;
}

function messages(store: Store, filter: Filter): TraceEntry[] {
  const rows = store.all<Place & { thread?: string; id: number; event: string; starts: number; turn: number | null }>(
    `SELECT m.received_at AS at, c.channel, c.chat, nullif(c.thread, '') AS thread, m.id, m.event, m.starts, m.turn
     FROM messages m JOIN conversations c ON c.id = m.conversation WHERE ${MATCHES} ORDER BY m.id DESC LIMIT ?3`,
    ...filter,
  );
  return rows.map(({ id, event, starts, turn, ...place }) => {
    const { id: messageId, sender } = JSON.parse(event) as MessageEvent;
    const receipts = receiptsOf(store, turn ?? id).map(({ tool, state, ms }) => ({ tool, state, ms: ms ?? undefined }));
    const deliveries = store.all<DeliveryRow>(
      `SELECT ${DELIVERY} FROM deliveries d WHERE turn = ? ORDER BY id`,
      turn ?? id,
    );
    return {
      ...present(place),
      sender: sender.id,
      senderName: sender.name,
      messageId,
      ...(endingOf(store, turn, place.at) ?? { verdict: starts > 0 ? "running" : "waiting" }),
      tools: receipts.length > 0 ? receipts : undefined,
      deliveries: deliveries.map(toDelivery),
    };
  });
}

type Ending = Pick<TraceEntry, "verdict" | "reason" | "detail" | "agent" | "turn" | "parent" | "timing" | "usage">;

function endingOf(store: Store, turn: number | null, at: number): Ending | undefined {
  const row = store.get<Ending & Required<Ending>["timing"] & Required<Ending>["usage"]>(
    `SELECT outcome AS verdict, reason, detail, agent, id AS turn, parent,
       started_at - ?2 AS started, first_text_at - ?2 AS firstText, ended_at - ?2 AS ended, model, model_ms AS ms,
       prompt_tokens AS promptTokens, cached_tokens AS cachedTokens, completion_tokens AS completionTokens, cost
     FROM turns WHERE id = ?1`,
    turn,
    at,
  );
  if (!row) return undefined;
  const { started, firstText, ended, model, ms, promptTokens, cachedTokens, completionTokens, cost, ...ending } =
    present(row);
  const usage = model ? { model, ms, promptTokens, cachedTokens, completionTokens, cost } : undefined;
  return { ...ending, timing: { started, firstText, ended }, usage };
}

function heard(store: Store, filter: Filter): TraceEntry[] {
  const rows = store.all<Place & { injected: number }>(
    `SELECT h.received_at AS at, c.channel, c.chat, nullif(c.thread, '') AS thread, h.sender, h.sender_name AS senderName,
       h.platform_id AS messageId, h.injected
     FROM heard h JOIN conversations c ON c.id = h.conversation
     WHERE h.platform_id IS NOT NULL AND ${MATCHES} ORDER BY h.id DESC LIMIT ?3`,
    ...filter,
  );
  return rows.map(({ injected, ...row }) => ({
    ...present(row),
    verdict: "heard",
    reason: injected ? "context" : "not-addressed",
    deliveries: [],
  }));
}

function refusals(store: Store, filter: Filter): TraceEntry[] {
  const sql = `SELECT received_at AS at, channel, chat, sender, sender_name AS senderName, verdict AS reason FROM refusals c
    WHERE ${MATCHES} ORDER BY id DESC LIMIT ?3`;
  const rows = store.all<Place & { sender: string; reason: Refusal }>(sql, ...filter);
  return rows.map((row) => ({ ...present(row), verdict: "refused", detail: explain(row), deliveries: [] }));
}

function explain({ channel, chat, sender, reason }: Place & { sender: string; reason: Refusal }): string {
  const table = `[channels.${channel}]`;
  return {
    "own-message": "The bot never answers itself.",
    "other-bot": `Bots are ignored. To admit this one, add ${JSON.stringify(sender)} to allow_users under ${table}.`,
    "user-not-allowed": `To admit this person, add ${JSON.stringify(sender)} to allow_users under ${table}.`,
    "group-not-allowed": `To admit this group, add ${JSON.stringify(chat)} to allow_groups under ${table}.`,
    "not-in-link": `To admit this person here, add ${JSON.stringify(sender)} to allow_users in this chat's [[links]] entry.`,
    "no-link": `No agent is linked to this chat. Set agent under ${table}, or add a [[links]] entry.`,
    duplicate: "The platform delivered this message again. It is handled once.",
    "too-many-waiting": "More messages were waiting in this conversation than turns.max_waiting allows.",
    "too-many-commands": "The results of this sender's earlier commands had not been sent yet.",
    "too-fast": `This sender passed messages_per_minute under ${table}.`,
  }[reason];
}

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
  return rows.map(({ at, channel, chat, ...delivery }) => ({
    at,
    channel,
    chat,
    verdict: "notice",
    deliveries: [toDelivery(delivery)],
  }));
}
