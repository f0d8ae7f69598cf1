// Who may read what. Every read for a chat or an agent is made here, under the one predicate.
import { ROOMS } from "../channels/built-in.ts";
import type { Door } from "../commands/command.ts";
import { accountsOf } from "../people/accounts.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import { authorsFor } from "../turn/shell-access.ts";
import type { Turn } from "../turn/turn.ts";
import type { Memory, Scope, Shelved } from "./memory.ts";
import { ORIGIN, organizationsIn, originOf } from "./origins.ts";
import { SHELVED, selectMemories, type Values } from "./rows.ts";

/** Who reads, and where what they read will be seen. The predicate's values: lists are JSON. */
export type Reader = {
  accounts: string;
  inPrivate: boolean;
  channel: string;
  chat: string;
  thread: string;
  agent: string;
  session: string;
  origin: string;
  organization: string;
  /** The organization of each origin, as a JSON object. */
  labels: string;
  seesSensitive: boolean;
  /** No model is told, so people see the sensitive memories that they wrote. */
  byHand: boolean;
  /** If set, only what these accounts wrote is read, and with `allBut` what the channel's other senders did. */
  authors: string | null;
  allBut: string | null;
  now: number;
};

const PERSON = "(SELECT value FROM json_each($accounts))";
const HERE = "s.channel = $channel AND s.chat = $chat";

const AUDIENCE = `(s.visibility = 'shared' OR (s.visibility = 'chat' AND ${HERE}) OR ($inPrivate AND s.account IN ${PERSON}))
  AND coalesce($labels ->> ('$.' || json_quote(${ORIGIN})), s.organization) = $organization`;
const IN_SCOPE = `CASE s.scope
  WHEN 'session' THEN s.home = $session
  WHEN 'conversation' THEN ${HERE} AND s.home = $thread
  WHEN 'user' THEN s.account IN ${PERSON}
  WHEN 'channel' THEN ${ORIGIN} = $origin
  WHEN 'agent' THEN s.home = $agent
  WHEN 'global' THEN true END`;

const BY_ADMITTED = `($authors IS NULL OR m.author IN (SELECT value FROM json_each($authors))
  OR ($allBut IS NOT NULL AND EXISTS (SELECT 1 FROM accounts a WHERE a.id = m.author AND a.channel = $channel
    AND a.sender NOT IN (SELECT value FROM json_each($allBut)))))`;

/** It may be seen in this chat. Scope is left out: a group's history holds what was recalled for each member. */
const PERMITTED = `${AUDIENCE} AND ${BY_ADMITTED} AND (m.expires_at IS NULL OR m.expires_at > $now)
  AND (NOT m.sensitive OR $seesSensitive OR ($byHand AND m.author IN ${PERSON}))`;
const READABLE = `${PERMITTED} AND ${IN_SCOPE}`;

/** The accounts of the actor's person. An id that stands for several people has none, and nor has an erased one. */
export function personOf(store: Store, { actor }: Turn): number[] {
  return actor.role === "anonymous" ? [] : accountsOf(store, actor.account).map(({ id }) => id);
}

/** By today's config and links, not those that the turn began with. */
export function readerOf(services: Services, turn: Turn, session: number | null, door: Door): Reader {
  const { store, clock, config } = services;
  const { channel, chat, thread = "", kind } = turn.address.conversation;
  const { agents } = config();
  const origin = originOf(channel, chat);
  const labels = organizationsIn(config());
  const { agent = "" } = turn;
  const policy = agents.get(agent)?.memory_sensitive;
  const inPrivate = kind === "private";
  const authors = door === "agent" ? authorsFor(services, turn) : undefined;
  return {
    ...{ inPrivate, channel, chat, thread, agent, origin },
    accounts: JSON.stringify(personOf(store, turn)),
    session: String(session),
    organization: labels.get(origin) ?? (channel === ROOMS ? origin : (turn.address.channel.config.organization ?? "")),
    labels: JSON.stringify(Object.fromEntries(labels)),
    seesSensitive: door === "operator" || policy === "always" || (policy === "private" && inPrivate),
    byHand: door === "chat",
    authors: authors ? JSON.stringify(authors.accounts) : null,
    allBut: authors?.allBut ? JSON.stringify(authors.allBut) : null,
    now: clock.now(),
  };
}

/** Newest first. `clauses` can only narrow what the reader gets. */
export function read(store: Store, reader: Reader, clauses: string, values: Values): Memory[] {
  return selectMemories(store, `(${clauses}) AND ${READABLE} ORDER BY m.id DESC`, { ...values, ...reader });
}

/** The newest that meet `clauses` and have an id below `before`. Each shelf is read from its end, however full it is. */
export function newest(
  store: Store,
  reader: Reader,
  shelves: Shelved[],
  { clauses = "true", limit, before = Number.MAX_SAFE_INTEGER }: { clauses?: string; limit: number; before?: number },
): Memory[] {
  const ofShelf = `SELECT m.id FROM ${SHELVED} WHERE m.shelf = shelves.value AND m.id < $before
    AND (${clauses}) AND ${READABLE} ORDER BY m.id DESC LIMIT ${limit}`;
  const ofAll = `SELECT one.id FROM json_each($shelves) shelves CROSS JOIN memories one
    WHERE one.id IN (${ofShelf}) ORDER BY one.id DESC LIMIT ${limit}`;
  const values = { ...reader, before, shelves: JSON.stringify(shelves.map(({ shelf }) => shelf)) };
  return selectMemories(store, `m.id IN (${ofAll}) ORDER BY m.id DESC`, values);
}

export function readByIds(store: Store, reader: Reader, ids: number[]): Memory[] {
  return read(store, reader, "m.id IN (SELECT value FROM json_each($ids))", { ids: JSON.stringify(ids) });
}

/** The shelves worth looking on. */
export function shelvesOf(store: Store, reader: Reader, scopes: readonly Scope[]): Shelved[] {
  const sql = `SELECT id AS shelf, scope, account FROM memory_shelves s
    WHERE (s.account IN ${PERSON} OR (s.account = 0 AND s.chat IN ('', $chat))) AND ${AUDIENCE} AND ${IN_SCOPE}`;
  return store.all<Shelved>(sql, reader).filter(({ scope }) => scopes.includes(scope));
}

/** Those of `ids` that are gone, or may not be seen in this chat. */
export function barredAmong(store: Store, reader: Reader, ids: number[]): number[] {
  const sql = `SELECT value AS id FROM json_each($ids) given
    WHERE NOT EXISTS (SELECT 1 FROM ${SHELVED} WHERE m.id = given.value AND ${PERMITTED})`;
  return store.all<{ id: number }>(sql, { ...reader, ids: JSON.stringify(ids) }).map(({ id }) => id);
}
