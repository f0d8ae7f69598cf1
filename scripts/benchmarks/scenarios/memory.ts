import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Reader } from "../../../src/memory/reader.ts";
import { putMemory } from "../../../src/memory/rows.ts";
import { candidates } from "../../../src/memory/snapshot.ts";
import { systemClock } from "../../../src/runtime/clock.ts";
import { openStore } from "../../../src/store/open.ts";
import { percentile, range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const MEMORIES = 100_000;
const AT_ONCE = 200;
const PEOPLE = 1000;
const SAMPLES = 300;
// Account 1 owns this share, and reads from two linked accounts and some groups.
const OWNED_BY_ONE = 0.8;

const LANGUAGES = {
  english: { vocabulary: 20_000, length: 12, gap: " ", word: (rank) => `w${rank.toString(36)}o` },
  chinese: { vocabulary: 3000, length: 24, gap: "", word: (rank) => String.fromCodePoint(0x4e00 + rank) },
};

async function timeRecall({ vocabulary, length, gap, word }) {
  let seed = 1;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  // By Zipf's law: the commonest word is in more than half of all memories.
  const sentence = (words) =>
    range(length)
      .map(() => word(Math.floor(words ** random())))
      .join(gap);
  const folder = mkdtempSync(join(tmpdir(), "turnpike-bench-"));
  const store = openStore(folder, { clock: systemClock, owner: true });
  try {
    const add = (index) => {
      const account = random() < OWNED_BY_ONE ? 1 : 2 + Math.floor(random() * PEOPLE);
      const inGroup = index % 20 === 1;
      const shelf =
        index % 50 === 0
          ? { scope: "agent", visibility: "shared", home: "assistant", account: 0, chat: "" }
          : {
              scope: "user",
              visibility: inGroup ? "chat" : "private",
              home: "",
              account,
              chat: inGroup ? `g${index % 3}` : "",
            };
      const source = {
        channel: "tg",
        organization: "",
        author: account,
        door: "chat",
        conversation: null,
        private: !inGroup,
      };
      const marks = { name: null, pinned: index % 5000 === 3, sensitive: index % 30 === 0, expiresAt: null };
      putMemory({ store, clock: systemClock }, { ...shelf, ...source, ...marks, text: sentence(vocabulary) });
    };
    for (let done = 0; done < MEMORIES; done += AT_ONCE)
      await store.note(() => range(AT_ONCE).map((index) => add(done + index)));

    const time = (accounts, chat, words) => {
      const reader: Reader = {
        ...{ accounts: JSON.stringify(accounts), inPrivate: chat === "own", channel: "tg", chat, thread: "" },
        ...{ agent: "assistant", session: "", organization: "", labels: '{"tg":""}' },
        ...{ seesSensitive: false, byHand: false, now: Date.now() },
      };
      const samples = range(SAMPLES).map(() => {
        const [said, start] = [sentence(words), performance.now()];
        if (candidates(store, reader, said).length === 0) throw new Error("nothing was recalled");
        return performance.now() - start;
      });
      return { p50: percentile(samples, 50), p95: percentile(samples, 95) };
    };
    const all = {
      usual: time([7], "own", vocabulary),
      owner: time([1, 2], "own", vocabulary),
      common: time([1, 2], "own", 30),
      group: time([1, 2], "g1", 30),
    };
    return { ...all, worst: Math.max(...Object.values(all).map(({ p95 }) => p95)) };
  } finally {
    store.close();
    rmSync(folder, { recursive: true });
  }
}

const CASES = {
  usual: "for one of 1,000 people",
  owner: "for the owner of 80% of them",
  common: "for that owner, with only the commonest words",
  group: "the same in a group",
};

/** It times the draw of a snapshot in this process, since a turn's other work would hide it. */
export default {
  position: 160,
  turnpikeOnly: true,
  rows: Object.fromEntries(
    ["English", "Chinese"].flatMap((language) => [
      ...Object.entries(CASES).map(([name, how]) => [
        name + language,
        { label: `Recall from 100,000 memories in ${language}, ${how}, p50`, unit: "ms", atMost: 5 },
      ]),
      [`worst${language}`, { label: `The slowest of those in ${language}, p95`, unit: "ms" }],
    ]),
  ),
  async measure() {
    const figures = {};
    for (const language of ["English", "Chinese"]) {
      const { worst, ...cases } = await timeRecall(LANGUAGES[language.toLowerCase()]);
      for (const [name, { p50 }] of Object.entries(cases)) figures[name + language] = p50;
      figures[`worst${language}`] = worst;
    }
    return figures;
  },
} satisfies Scenario;
