import { DAY, systemClock } from "../../../src/runtime/clock.ts";
import { openStore } from "../../../src/store/open.ts";
import { addMemories, numbers, RECORDS, records, seed, timeAmong, traffic, WORDS } from "../seeding.ts";

const CONVERSATIONS = 10_000;
const HISTORY = 400_000;

/**
 * Gives a long past to a database in which the timed users have just said their first words. The admin's private chat
 * and the group, which came first and second, get a tenth of everything each, and the other timed chats share a third.
 */
export function grow(dataDir: string, timedChats: number) {
  const now = Date.now();
  const conversation = `CASE WHEN i % 10 < 2 THEN 1 + i % 10 WHEN i % 10 < 5 THEN 1 + i / 10 % ${timedChats}
    ELSE 1 + (i / 10 * 5 + i % 5) * 7919 % ${CONVERSATIONS} END`;
  const sender = `coalesce((SELECT peer FROM conversations WHERE id = ${conversation}), 'u' || (i % 500))`;
  seed(
    dataDir,
    "DELETE FROM messages; DELETE FROM turns; DELETE FROM deliveries; DELETE FROM allowances; DELETE FROM hours",
    "DELETE FROM history; DELETE FROM tool_calls; DELETE FROM memory_audits; DELETE FROM memory_uses",
    "DELETE FROM sqlite_sequence WHERE name = 'deliveries'",
    `${numbers(CONVERSATIONS)} INSERT OR IGNORE INTO conversations SELECT i, iif(i % 2, 'telegram', 'native'), 'u' || i, '',
      iif(i % 10, 'private', 'group'), NULL, iif(i % 10, 'u' || i, NULL), ${now} FROM n`,
    traffic({ conversation, sender }),
    records({ conversation, channel: "telegram" }),
    // They stay strangers to each other, and have few enough reminders and requests to be allowed another.
    `UPDATE accounts SET person = NULL WHERE person <= ${timedChats};
     UPDATE approvals SET conversation = ${CONVERSATIONS} - turn / 1000 WHERE state = 'pending';
     UPDATE reminders SET conversation = 1 + id % ${CONVERSATIONS}`,
    // No chat keeps more than a few of what it overhears.
    `UPDATE heard SET conversation = 1 + id % ${CONVERSATIONS}`,
    `INSERT INTO sessions (conversation, started_at) SELECT id, ${now} FROM conversations WHERE id > ${timedChats};
     INSERT OR IGNORE INTO bindings (conversation, owner, agent, session) SELECT conversation, '', 'assistant', id FROM sessions`,
    // All of it has left the window, since a longer prompt is not what is being timed.
    `${numbers(HISTORY)} INSERT INTO history SELECT i, (SELECT id FROM sessions WHERE conversation = ${conversation}),
      json_object('role', 'assistant', 'text', ${WORDS}), ${timeAmong(HISTORY)} FROM n;
     UPDATE sessions SET window_start = ${HISTORY + 1}, summary_end = ${HISTORY + 1};
     UPDATE bindings SET heard_until = ${RECORDS}`,
    `${numbers(RECORDS)} INSERT INTO tool_calls SELECT i, i * 10, 'memory', '{}', 'done', ${WORDS}, ${timeAmong(RECORDS)}, ${now} FROM n`,
    `${numbers(2 * RECORDS)} INSERT OR IGNORE INTO usage SELECT 'assistant', date((${now} - i / ${CONVERSATIONS} * ${DAY}) / 1000, 'unixepoch'),
      'telegram', 'u' || (i % ${CONVERSATIONS}), 900, 800, 40, 0 FROM n`,
    "INSERT OR IGNORE INTO usage SELECT DISTINCT agent, day, '', '', 9000000, 8000000, 400000, 0 FROM usage",
  );
}

export async function remember(dataDir: string, writer) {
  const store = openStore(dataDir, { clock: systemClock, owner: true });
  try {
    await addMemories(store, writer, "native");
  } finally {
    store.close();
  }
}
