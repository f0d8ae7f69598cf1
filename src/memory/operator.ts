// What the operator, who owns the database, can do with all memories. Nothing here may be offered to a chat or an agent.
import { isBuiltIn, operatorMessage, ROOMS, TERMINAL } from "../channels/built-in.ts";
import type { Gateway } from "../gateway.ts";
import { noticesIn } from "../notices/index.ts";
import { accountsOf, touchAccount } from "../people/accounts.ts";
import { contentFrom, type Fields, MemoryRefusal, type Rules } from "./fields.ts";
import { isWide, type Memory, SCOPES, type Scope, type Shelf, type Visibility } from "./memory.ts";
import { digestOf, isAlike, putMemory, selectMemories } from "./rows.ts";

export interface MemoryFilter {
  scope?: Scope;
  visibility?: Visibility;
  channel?: string;
  /** Any account of the person who wrote it. */
  account?: number;
  /** A part of its text or name. */
  text?: string;
  /** `text` then matches none that `isConfidential`, since a match would tell what it says. */
  discreet?: boolean;
  /** The `older` of the page before. */
  before?: number;
  limit: number;
}

const ROWS_SCANNED = 4000;

/** Whether the operator is to be shown its words only on request. */
export function isConfidential({ visibility, sensitive }: Memory): boolean {
  return visibility === "private" || sensitive;
}

export function findMemory({ store }: Gateway, id: number): Memory | undefined {
  return selectMemories(store, "m.id = $id", { id })[0];
}

/** Newest first. A page looks at a bounded number of rows, so it may be short or empty and still have an `older` one. */
export function browseMemories({ store }: Gateway, filter: MemoryFilter): { memories: Memory[]; older?: number } {
  const { scope = null, visibility = null, channel = null, text = null, discreet = false, account, limit } = filter;
  const before = filter.before ?? Number.MAX_SAFE_INTEGER;
  const edge = `SELECT id FROM memories WHERE id < ? ORDER BY id DESC LIMIT 1 OFFSET ${ROWS_SCANNED}`;
  const after = store.get<{ id: number }>(edge, before)?.id ?? 0;
  const authors = account === undefined ? null : JSON.stringify(accountsOf(store, account).map(({ id }) => id));
  const found = selectMemories(
    store,
    `m.id > $after AND m.id < $before AND ($authors IS NULL OR m.author IN (SELECT value FROM json_each($authors)))
     AND ($text IS NULL OR instr(lower(coalesce(m.name, '') || ' ' || m.text), lower($text))
       AND NOT ($discreet AND (s.visibility = 'private' OR m.sensitive)))
     AND s.scope = coalesce($scope, s.scope) AND s.visibility = coalesce($visibility, s.visibility)
     AND s.channel = coalesce($channel, s.channel) ORDER BY m.id DESC LIMIT $limit + 1`,
    { after, before, authors, text, discreet, scope, visibility, channel, limit },
  );
  const memories = found.slice(0, limit);
  return { memories, older: found.length > limit ? memories.at(-1)?.id : after > 0 ? after + 1 : undefined };
}

function rulesOf({ config, clock }: Gateway): Rules {
  const { server, memory } = config();
  return {
    words: noticesIn(server.language).memory,
    maxBytes: memory.max_bytes,
    now: clock.now(),
    timezone: server.timezone,
  };
}

function change<T>(gateway: Gateway, id: number, work: (memory: Memory, rules: Rules) => T): Promise<T> {
  return gateway.store.commit(() => {
    const rules = rulesOf(gateway);
    const memory = findMemory(gateway, id);
    if (!memory) throw new MemoryRefusal("no-memory", rules.words.noSuchId(id));
    return work(memory, rules);
  });
}

/** Its readers stay the same. */
export function editMemory(gateway: Gateway, id: number, fields: Omit<Fields, "name">): Promise<Memory> {
  return change(gateway, id, (memory, rules) =>
    putMemory(gateway, { ...memory, ...contentFrom(fields, rules, memory) }, memory),
  );
}

export async function forgetMemory(gateway: Gateway, id: number): Promise<void> {
  await change(gateway, id, () => gateway.memories.forget([id]));
}

/** Where a shared memory is read: in `scope`, within the organization of `channel`. The agent scope needs `agent`. */
export interface Readership {
  scope: Scope;
  channel: string;
  agent?: string;
}

function sharedShelf(
  gateway: Gateway,
  { scope, channel, agent = "" }: Readership,
  { words }: Rules,
  former?: Shelf,
): Shelf {
  const { channels, agents } = gateway.config();
  // The rooms' channel names no room, so only what was written in one can be shared there.
  const settings = channel !== ROOMS ? channels.get(channel) : former?.channel === ROOMS ? former : undefined;
  if (!isWide(scope)) throw new MemoryRefusal("bad-scope", words.badScope(SCOPES.filter(isWide)));
  if (!settings) throw new MemoryRefusal("bad-input", words.noSuchChannel);
  if (scope === "agent" && !agents.has(agent)) throw new MemoryRefusal("bad-input", words.noSuchAgent);
  const { organization = "" } = settings;
  return {
    scope,
    visibility: "shared",
    home: scope === "agent" ? agent : "",
    account: 0,
    channel,
    chat: "",
    organization,
  };
}

/** What somebody else wrote in private is theirs alone to share. */
export function isShareable({ visibility, channel }: Memory): boolean {
  return visibility !== "private" || isBuiltIn(channel);
}

/** Publishes a memory. It stays in its own channel unless another is given. */
export function shareMemory(
  gateway: Gateway,
  id: number,
  to: Omit<Readership, "channel"> & { channel?: string },
): Promise<Memory> {
  return change(gateway, id, (memory, rules) => {
    if (!isShareable(memory)) throw new MemoryRefusal("private", rules.words.staysPrivate);
    const shelf = sharedShelf(gateway, { ...to, channel: to.channel ?? memory.channel }, rules, memory);
    return putMemory(gateway, { ...memory, ...shelf }, memory);
  });
}

/** Writes a new memory for everyone, or replaces the shared one that has its name or text. */
export function publishMemory(gateway: Gateway, to: Readership, fields: Fields): Promise<Memory> {
  const { store } = gateway;
  return store.commit(() => {
    const rules = rulesOf(gateway);
    const [shelf, content] = [sharedShelf(gateway, to, rules), contentFrom(fields, rules)];
    const author = touchAccount(gateway, TERMINAL, operatorMessage("", []).sender);
    const same = `m.digest = $digest AND s.visibility = 'shared' AND (s.scope, s.home, s.channel) = ($scope, $home, $channel)`;
    const former = selectMemories(store, same, { ...shelf, digest: digestOf(content) }).find((memory) =>
      isAlike(memory, content),
    );
    return putMemory(
      gateway,
      { ...shelf, ...content, author, door: "operator", conversation: null, private: false },
      former,
    );
  });
}
