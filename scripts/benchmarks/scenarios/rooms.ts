import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { definitions } from "../../../adapters/index.ts";
import { startApp } from "../../../src/app.ts";
import type { RoomLayer } from "../../../src/rooms/layer.ts";
import { systemClock as clock } from "../../../src/runtime/clock.ts";
import { removeFolder, temporaryFolder } from "../../support/children.ts";
import { median, range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import { numbers, seed, timeAmong, traffic } from "../seeding.ts";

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
function fill(dataDir: string) {
  const conversation = `CASE WHEN i <= 100 THEN 1 WHEN i % 4 = 0 THEN ${CHATS} + 1 + (i / 4) * 7919 % ${THREADS}
    ELSE 2 + i * 7919 % ${CHATS - 1} END`;
  const words =
    "'Hive ' || (1000 + i) || ' has come through the winter, and wants feeding before the thaw. Who can go?'";
  seed(
    dataDir,
    `${numbers(CHATS + THREADS)} INSERT INTO conversations SELECT i, 'api', iif(i > ${CHATS}, 'forum', 'chat-' || i),
      iif(i > ${CHATS}, 'thread-' || i, ''), 'group', NULL, NULL, ${Date.now()} FROM n`,
    traffic({ conversation, words, sender: "'user-' || (i % 500)", failed: "false" }),
    `${numbers(TALK)} INSERT INTO room_talk
      SELECT i, ${conversation}, i, 'user-1', 'Mira', ${words}, '[]', i * 5, ${timeAmong(TALK)} FROM n`,
  );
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
    fill(join(folder, "data"));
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
