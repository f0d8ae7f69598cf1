import { Database } from "bun:sqlite";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { definitions } from "../../../adapters/index.ts";
import { startApp } from "../../../src/app.ts";
import type { RoomLayer } from "../../../src/rooms/layer.ts";
import { systemClock as clock, DAY } from "../../../src/runtime/clock.ts";
import { databasePath, openStore } from "../../../src/store/open.ts";
import { removeFolder, temporaryFolder } from "../../support/children.ts";
import { median, range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const MESSAGES = 1_000_000;
const TALK = 200_000;
const CHATS = 1000;
const THREADS = 2000;
const SAMPLES = 21;
const DEPTH = 20;

const ROOMS = {
  busy: range(20).map((index) => `api/chat-${index + 2}`),
  quiet: ["api/chat-1"],
  threads: ["api/forum"],
};

/** Chat 1 has only the oldest hundred messages. A quarter of the rest are in the forum's threads. */
function seed(dataDir: string) {
  openStore(dataDir, { clock, owner: true }).close();
  using db = new Database(databasePath(dataDir));
  const now = Date.now();
  const numbers = (count) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})`;
  const conversation = `CASE WHEN i <= 100 THEN 1 WHEN i % 4 = 0 THEN ${CHATS} + 1 + (i / 4) * 7919 % ${THREADS}
    ELSE 2 + i * 7919 % ${CHATS - 1} END`;
  const at = (count) => `${now - 25 * DAY} + i * ${Math.floor((25 * DAY) / count)}`;
  const words =
    "'Hive ' || (1000 + i) || ' has come through the winter, and wants feeding before the thaw. Who can go?'";
  db.run(`PRAGMA synchronous = OFF; PRAGMA cache_size = -262144; BEGIN;
    ${numbers(CHATS + THREADS)} INSERT INTO conversations SELECT i, 'api', iif(i > ${CHATS}, 'forum', 'chat-' || i),
      iif(i > ${CHATS}, 'thread-' || i, ''), 'group', NULL, NULL, ${now} FROM n;
    ${numbers(MESSAGES)} INSERT INTO messages SELECT i, 'bot', 'chat', i, ${conversation}, 'user-' || (i % 500), 'agent', 0, i, ${at(MESSAGES)},
      json_object('id', '' || i, 'sender', json_object('id', 'user-' || (i % 500)), 'parts', json_array(json_object('type', 'text', 'text', ${words}))) FROM n;
    INSERT INTO turns (id, conversation, agent, outcome, started_at, ended_at)
      SELECT id, conversation, 'assistant', 'replied', received_at, received_at FROM messages;
    INSERT INTO deliveries (conversation, turn, position, state, key, quote, aside, created_at, due_at, expires_at, ended_at, markup, plain)
      SELECT conversation, i, 1, iif(i % 200 = 9, 'failed', 'sent'), i, 0, 0, received_at, 0, 0, received_at, ${words}, ${words}
      FROM (SELECT id AS i, conversation, received_at FROM messages);
    ${numbers(TALK)} INSERT INTO room_talk SELECT i, ${conversation}, i, 'user-1', 'Mira', ${words}, '[]', i * 5, ${at(TALK)} FROM n;
    COMMIT; PRAGMA wal_checkpoint(TRUNCATE)`);
}

const LABELS = {
  busy: "of 20 busy chats",
  quiet: "of one quiet chat among them",
  threads: "of a chat with 2,000 threads",
};

/** It times pages in this process. Each figure is the slowest of the owner's and a guest's, newest and older. */
export default {
  position: 133,
  turnpikeOnly: true,
  rows: {
    ...Object.fromEntries(
      Object.entries(LABELS).map(([name, how]) => [
        name,
        { label: `A timeline page ${how}, at a million messages, p50`, unit: "ms", atMost: 20 },
      ]),
    ),
    first: { label: "The slowest first reading of one", unit: "ms" },
  },
  async measure() {
    await using started = new AsyncDisposableStack();
    const folder = started.adopt(temporaryFolder("rooms"), removeFolder);
    const configFile = join(folder, "config.toml");
    const rooms = Object.entries(ROOMS).map(([name, chats]) => [name, { chats, relay: "home", view: ["ann"] }]);
    const settings = {
      server: { listen: "127.0.0.1:0" },
      channels: { api: { type: "native", secret: `whsec_${btoa("b".repeat(32))}`, allow_groups: ["*"] } },
      // It has no token, and so is never dialled.
      relays: { home: { url: "http://127.0.0.1:9" } },
      rooms: Object.fromEntries(rooms),
    };
    writeFileSync(configFile, stringify(settings));
    seed(join(folder, "data"));
    const app = await startApp({ configFile, definitions, env: {}, clock, output: { write() {} } });
    started.defer(() => app.stop());

    const host = (app.layer() as RoomLayer).rooms;
    const figures = { first: 0 };
    for (const room of Object.keys(ROOMS)) {
      const medians = [];
      for (const visitor of [{ kind: "owner" }, { kind: "guest", relay: "home", account: "ann" }] as const) {
        const read = (before?: string) => {
          const start = performance.now();
          const { entries, older } = host.timeline(visitor, room, before);
          if (entries.length !== 50) throw new Error(`a page of ${room} has ${entries.length} entries`);
          return { ms: performance.now() - start, older };
        };
        const newest = range(SAMPLES).map(() => read());
        const pages = [newest[0]];
        while (pages.length < DEPTH && pages.at(-1).older) pages.push(read(pages.at(-1).older));
        medians.push(...[newest, pages].map((samples) => median(samples.map(({ ms }) => ms))));
        figures.first = Math.max(figures.first, newest[0].ms);
      }
      figures[room] = Math.max(...medians);
    }
    return figures;
  },
} satisfies Scenario;
