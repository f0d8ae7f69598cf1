// A timeline is read straight from the tables that hold its parts, so it is never out of step with them.
import { ROOMS } from "../channels/built-in.ts";
import { parseCommand } from "../commands/table.ts";
import type { MessageEvent, Sender } from "../contract/index.ts";
import { conversationById, type StoredConversation } from "../inbox/conversations.ts";
import { isCommand, isScheduled, type Route, textOf } from "../inbox/messages.ts";
import type { Store } from "../store/store.ts";
import type { AttachedChat } from "./chats.ts";
import { contentOf } from "./talk.ts";

const SOURCES = ["messages", "room_talk", "deliveries", "refusals"] as const;
type Source = (typeof SOURCES)[number];

/** For each source, the id below which its rows are yet to be read. A clock that was set back so loses no entry. */
export type Cursor = number[];
export const NEWEST: Cursor = SOURCES.map(() => Number.MAX_SAFE_INTEGER);

export interface Scope {
  room: string;
  chats: AttachedChat[];
  withPrivate: boolean;
  /** With refused messages, and the reminders and schedules that came due. */
  forOwner: boolean;
}

type Where = Omit<StoredConversation, "id">;

/** An entry with all that is known of it, before anyone's rights are applied. */
export interface Fact {
  source: Source;
  id: number;
  at: number;
  conversation: Where;
  /** Who wrote it, or whose message it answers, if that is known. */
  sender?: Sender;
  /** The command that it is, or answers. */
  command?: string;
  text: string;
  attachments: string[];
  status: string;
  detail?: string;
  platformId?: string;
  /** A reminder or a schedule, which nobody has just written. */
  due?: boolean;
  /** The rest is of a delivery. */
  agent?: string;
  turn?: number;
  /** In Turnpike's own words. */
  notice?: boolean;
  /** The message that it answers has been swept. */
  orphaned?: boolean;
}

/** A row's place in the order. `anchor` and then the source decide within one millisecond. */
interface Head {
  source: number;
  id: number;
  at: number;
  anchor: number;
}

const AMONG = "IN (SELECT value FROM json_each(?))";
const ORDER: Record<Source, string> = {
  messages: "received_at AS at, id AS anchor",
  room_talk: "received_at AS at, after_message + 0.5 AS anchor",
  deliveries: `created_at AS at, coalesce(turn, (SELECT turn FROM room_sends WHERE delivery = id), 1e15) AS anchor`,
  refusals: "received_at AS at, 1e15 AS anchor",
};

/** Newest first. Rows that are no entries, such as an erased person's, make a page shorter. */
export function readPage(store: Store, scope: Scope, before: Cursor, size: number): { facts: Fact[]; next?: Cursor } {
  const conversations = conversationsIn(store, scope);
  const queues = SOURCES.map((table, source) => {
    const below = before[source] ?? 0;
    if (below === 0) return [];
    const ids =
      table === "refusals"
        ? newestRefusals(store, scope, below, size + 1)
        : newestIds(store, table, conversations, below, size + 1);
    return headsOf(store, source, ids);
  });
  const taken: Head[] = [];
  while (taken.length < size) {
    const [head] = queues.flatMap(([first]) => first ?? []).sort(newestFirst);
    if (!head) break;
    queues[head.source]?.shift();
    taken.push(head);
  }
  const next = queues.map(([first]) => (first ? first.id + 1 : 0));

  const known = new Map<number, StoredConversation | undefined>();
  const facts = taken.flatMap(({ source: index, id, at }) => {
    const source = SOURCES[index] as Source;
    const row = READERS[source](store, id);
    if (!row || (row.due && !scope.forOwner)) return [];
    const conversation =
      typeof row.conversation === "number"
        ? known.getOrInsertComputed(row.conversation, (id) => conversationById(store, id))
        : row.conversation;
    return conversation ? [{ ...row, source, id, at, conversation }] : [];
  });
  return { facts, next: next.some(Boolean) ? next : undefined };
}

function newestFirst(a: Head, b: Head): number {
  return b.at - a.at || b.anchor - a.anchor || b.source - a.source;
}

/** As JSON: every thread of the attached chats, and the room's own chats, those of former members too. */
function conversationsIn(store: Store, { room, chats, withPrivate }: Scope): string {
  // "0" is the character after the slash.
  const sql = `SELECT json_group_array(id) AS ids FROM (
    SELECT c.id FROM json_each(?1) pair CROSS JOIN conversations c
      ON c.channel = pair.value ->> 0 AND c.chat = pair.value ->> 1 WHERE ?2 OR c.kind = 'group'
    UNION SELECT id FROM conversations WHERE channel = ?3 AND chat > ?4 || '/' AND chat < ?4 || '0')`;
  return store.get<{ ids: string }>(sql, pairsOf(chats), withPrivate, ROOMS, room)?.ids ?? "[]";
}

function pairsOf(chats: AttachedChat[]): string {
  return JSON.stringify(chats.flatMap(({ channel, ids }) => ids.map((chat) => [channel.name, chat])));
}

/** The table is capped, so it needs no index. A repeat and the bot's own message are in the timeline already. */
function newestRefusals(store: Store, { chats, forOwner }: Scope, before: number, limit: number): number[] {
  if (!forOwner) return [];
  const sql = `SELECT id FROM refusals WHERE id < ? AND verdict NOT IN ('duplicate', 'own-message')
    AND (channel, chat) IN (SELECT value ->> 0, value ->> 1 FROM json_each(?)) ORDER BY id DESC LIMIT ?`;
  return store.all<{ id: number }>(sql, before, pairsOf(chats), limit).map(({ id }) => id);
}

function headsOf(store: Store, source: number, ids: number[]): Head[] {
  const table = SOURCES[source] as Source;
  const sql = `SELECT ${source} AS source, id, ${ORDER[table]} FROM ${table} WHERE id ${AMONG} ORDER BY id DESC`;
  return store.all<Head>(sql, JSON.stringify(ids));
}

/** Reads only an index: once for each conversation, and again for the few that are recent enough to matter. */
function newestIds(store: Store, table: Source, conversations: string, before: number, limit: number): number[] {
  const rows = `${table} INDEXED BY ${table}_newest WHERE id < ?2 AND conversation =`;
  const recent = store.all<{ conversation: number; newest: number | null }>(
    `SELECT value AS conversation, (SELECT max(id) FROM ${rows} c.value) AS newest FROM json_each(?1) c
     ORDER BY newest DESC LIMIT ?3`,
    ...[conversations, before, limit],
  );
  let ids = recent.flatMap(({ newest }) => newest ?? []);
  for (const { conversation, newest } of recent) {
    const floor = ids[limit - 1] ?? 0;
    if (newest === null || newest <= floor) break;
    const sql = `SELECT id FROM ${rows} ?1 AND id > ?3 ORDER BY id DESC LIMIT ?4`;
    const earlier = store.all<{ id: number }>(sql, conversation, newest, floor, limit).map(({ id }) => id);
    ids = [...ids, ...earlier].sort((a, b) => b - a).slice(0, limit);
  }
  return ids;
}

type Row = Omit<Fact, "source" | "id" | "at" | "conversation"> & { conversation: number | Where };
type Text = string | null;

const READERS: Record<Source, (store: Store, id: number) => Row | undefined> = {
  messages(store, id) {
    const row = store.get<{ conversation: number; route: Route; event: string; outcome: Text; why: Text }>(
      `SELECT m.conversation, route, event, outcome, coalesce(detail, reason) AS why
       FROM messages m LEFT JOIN turns t ON t.id = m.turn WHERE m.id = ? AND sender != '' AND route != 'resume'`,
      id,
    );
    if (!row) return undefined;
    const event: MessageEvent = JSON.parse(row.event);
    const due = isScheduled(row.route);
    return {
      ...contentOf(event.parts),
      conversation: row.conversation,
      sender: event.sender,
      due,
      command: commandOf(row.route, event),
      status: row.outcome ?? "waiting",
      detail: row.why ?? undefined,
      platformId: due ? undefined : event.id,
    };
  },

  room_talk(store, id) {
    const row = store.get<
      { conversation: number; sender_name: Text } & Record<"platform_id" | "sender" | "text" | "attachments", string>
    >("SELECT * FROM room_talk WHERE id = ?", id);
    return (
      row && {
        conversation: row.conversation,
        sender: { id: row.sender, name: row.sender_name ?? undefined },
        // One that is meant for another bot.
        command: parseCommand(row.text)?.name,
        text: row.text,
        attachments: JSON.parse(row.attachments),
        status: "heard",
        platformId: row.platform_id,
      }
    );
  },

  deliveries(store, id) {
    const row = store.get<
      {
        conversation: number;
        turn: number | null;
        notice: number;
        state: string;
        plain: string;
        route: Route | null;
      } & Record<"detail" | "platform_id" | "agent" | "sender" | "event" | "file", Text>
    >(
      `SELECT d.conversation, d.turn, d.state, d.plain, d.detail, d.platform_id, t.agent, m.route, m.sender,
         markup IS NULL AND attachment IS NULL AS notice, iif(m.route IN ('instant', 'command'), m.event, NULL) AS event,
         iif(attachment IS NULL, NULL, coalesce((SELECT name FROM attachments WHERE id = attachment), 'file')) AS file
       FROM deliveries d LEFT JOIN messages m ON m.id = d.turn LEFT JOIN turns t ON t.id = d.turn WHERE d.id = ?`,
      id,
    );
    return (
      row && {
        conversation: row.conversation,
        sender: row.sender ? { id: row.sender } : undefined,
        command: row.route && row.event ? commandOf(row.route, JSON.parse(row.event)) : undefined,
        text: row.plain,
        attachments: row.file === null ? [] : [row.file],
        status: row.state,
        detail: row.detail ?? undefined,
        platformId: row.platform_id ?? undefined,
        agent: row.agent ?? undefined,
        turn: row.turn ?? undefined,
        notice: row.notice === 1,
        orphaned: row.turn !== null && row.route === null,
      }
    );
  },

  refusals(store, id) {
    const row = store.get<Where & { sender: string; sender_name: Text; verdict: string }>(
      "SELECT * FROM refusals WHERE id = ?",
      id,
    );
    return (
      row && {
        conversation: { channel: row.channel, chat: row.chat, kind: row.kind },
        sender: { id: row.sender, name: row.sender_name ?? undefined },
        text: "",
        attachments: [],
        status: "refused",
        detail: row.verdict,
      }
    );
  },
};

function commandOf(route: Route, event: MessageEvent): string | undefined {
  return parseCommand(textOf(event))?.name ?? (isCommand(route) ? "" : undefined);
}

/** The requests that these turns have made, even those whose own rows have gone. */
export function askedIn(store: Store, turns: number[]): { turn: number; tool: string; code: string }[] {
  const sql = `SELECT turn, tool, result AS code FROM tool_calls WHERE turn ${AMONG} AND state = 'asked' ORDER BY id`;
  return store.all(sql, JSON.stringify(turns));
}
