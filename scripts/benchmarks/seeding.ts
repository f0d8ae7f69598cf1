// Large databases, for the scenarios that need one. Most is written as SQL, since real turns would take an hour.
import { Database } from "bun:sqlite";
import { putMemory } from "../../src/memory/rows.ts";
import { DAY, HOUR, systemClock } from "../../src/runtime/clock.ts";
import { databasePath, openStore } from "../../src/store/open.ts";
import type { Store } from "../../src/store/store.ts";
import { range } from "./samples.ts";

export const MESSAGES = 1_000_000;
/** How many there are each of memories, accounts, reminders and requests. */
export const RECORDS = 100_000;
export const WORDS = "printf('%.120c', 'x')";
const SPAN_MS = 25 * DAY;

/** The start of a statement that selects from `n`, whose `i` runs from 1. */
export const numbers = (count: number) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;

/** The time of row `i` among `count` that are spread over the last weeks. */
export const timeAmong = (count: number) => `${Date.now() - SPAN_MS} + i * ${Math.floor(SPAN_MS / count)}`;

/** Runs the statements on the folder's database, which is made if need be. No server may have it open. */
export function seed(dataDir: string, ...statements: string[]) {
  openStore(dataDir, { clock: systemClock, owner: true }).close();
  using db = new Database(databasePath(dataDir));
  db.run("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -524288; BEGIN");
  for (const statement of statements) db.run(statement);
  db.run("COMMIT; PRAGMA journal_mode = WAL");
}

/**
 * A million messages with their turns and deliveries. Each option is SQL in terms of `i`. One turn in a hundred
 * failed, unless `failed` says otherwise, and one delivery in two hundred.
 */
export const traffic = ({ conversation, sender = "'u'", words = WORDS, failed = "i % 100 = 7" }) => `
  ${numbers(MESSAGES)} INSERT INTO messages (id, bot, chat, platform_id, conversation, sender, route, turn, received_at, event)
    SELECT i, 'bot', 'chat', i, ${conversation}, ${sender}, 'agent', i, ${timeAmong(MESSAGES)},
      json_object('type', 'message', 'id', '' || i, 'conversation', json_object('chat', 'chat'), 'sender', json_object('id', ${sender}),
        'parts', json_array(json_object('type', 'text', 'text', ${words}))) FROM n;
  CREATE TEMP VIEW asked AS SELECT id AS i, conversation, received_at AS at FROM messages;
  INSERT INTO turns SELECT i, conversation, 'assistant', iif(${failed}, 'failed', 'replied'), NULL, NULL, NULL,
    'local', 900, 800, 40, 0, 700, at, at + 200, at + 700 FROM asked;
  INSERT INTO deliveries (conversation, turn, position, state, key, quote, aside, created_at, due_at, expires_at, ended_at, markup, plain)
    SELECT conversation, iif(${failed}, NULL, i), 1, iif(i % 200 = 9, 'failed', 'sent'), i, 0, 0, at, 0, 0, at, ${words}, ${words} FROM asked`;

/** Heard messages, refusals, 400 days of sums, accounts, reminders and requests. Accounts that exist are kept. */
export function records({ conversation, channel }) {
  const now = Date.now();
  return `
    ${numbers(RECORDS)} INSERT INTO heard SELECT i, ${conversation}, i, 0, 'u', NULL, ${WORDS}, ${timeAmong(RECORDS)} FROM n;
    ${numbers(1000)} INSERT INTO refusals SELECT i, '${channel}', i, 'group', i, NULL, 'group-not-allowed', ${timeAmong(1000)} FROM n;
    ${numbers(400 * 24)} INSERT INTO hours SELECT ${Math.floor(now / HOUR)} - i, 99, 1, 98, 9, 9, 9, 9, 9, 0 FROM n;
    ${numbers(RECORDS)} INSERT OR IGNORE INTO accounts (id, channel, sender, name, person, seen_at)
      SELECT i, '${channel}', 'u' || i, 'Person ' || i, iif(i % 10 IN (1, 2), i - i % 10 + 1, NULL), ${now} FROM n;
    ${numbers(RECORDS)} INSERT INTO reminders (code, account, conversation, task, text, written, timezone, due_at, created_at)
      SELECT i, i, ${conversation}, 0, ${WORDS}, 'in 9d', 'UTC', ${now + DAY} + i * 7919 % ${RECORDS} * 1000, ${now} FROM n;
    ${numbers(RECORDS)} INSERT INTO approvals (code, kind, conversation, turn, agent, request, requester, tool, call, input, sequel, state, created_at, expires_at)
      SELECT 'C' || i, 'approval', ${conversation}, i, 'assistant', json_object('id', '' || i, 'sender', json_object('id', 'u')), i, 'home/unlock',
        json_object('name', 'home_unlock'), json_object('door', ${WORDS}), 'child', iif(i % 1000, 'granted', 'pending'), ${timeAmong(RECORDS)}, ${now + DAY} FROM n`;
}

export const LANGUAGES = {
  english: { vocabulary: 20_000, length: 12, gap: " ", word: (rank) => `w${rank.toString(36)}o` },
  chinese: { vocabulary: 3000, length: 24, gap: "", word: (rank) => String.fromCodePoint(0x4e00 + rank) },
};

/** Made-up sentences, by Zipf's law: the commonest word is in more than half of them. */
export function writer({ vocabulary, length, gap, word }, state = 1) {
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const sentence = (words = vocabulary) =>
    range(length)
      .map(() => word(Math.floor(words ** random())))
      .join(gap);
  return { random, sentence };
}

const MEMORIES_AT_ONCE = 1000;
const PEOPLE = 1000;
const OWNED_BY_ONE = 0.8;

/** Indexed memories. Account 1 owns most, a thousand others share the rest, and one in fifty is the agent's. */
export async function addMemories(store: Store, { random, sentence }, channel: string, count = RECORDS) {
  const add = (index) => {
    const account = random() < OWNED_BY_ONE ? 1 : 2 + Math.floor(random() * PEOPLE);
    const inGroup = index % 20 === 1;
    const own = inGroup ? { visibility: "chat", chat: `g${index % 3}` } : { visibility: "private", chat: "" };
    const shelf =
      index % 50 === 0
        ? { scope: "agent", visibility: "shared", home: "assistant", account: 0, chat: "" }
        : { scope: "user", home: "", account, ...own };
    const source = { channel, organization: "", author: account, door: "chat", conversation: null, private: !inGroup };
    const marks = { name: null, pinned: index % 5000 === 3, sensitive: index % 30 === 0, expiresAt: null };
    putMemory({ store, clock: systemClock }, { ...shelf, ...source, ...marks, text: sentence() });
  };
  for (let done = 0; done < count; done += MEMORIES_AT_ONCE)
    await store.note(() => range(Math.min(MEMORIES_AT_ONCE, count - done)).map((index) => add(done + index)));
}
