import { expect, test } from "bun:test";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { PlatformError } from "../../src/contract/index.ts";
import { DAY, HOUR, MINUTE } from "../../src/runtime/clock.ts";
import { Moments } from "../../src/runtime/moments.ts";
import { sweep } from "../../src/store/retention.ts";
import { fakeClock, until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

const YEAR = 365 * DAY;
const TABLES = ["messages", "turns", "deliveries", "history", "sessions", "conversations", "refusals"];
const counts = (world) => TABLES.map((table) => world.app.store.get(`SELECT count(*) AS n FROM ${table}`).n);

/** Sets the clock, which no timer notices. */
function setClock(clock, ms) {
  const { now } = clock;
  clock.now = () => now() + ms;
}

async function pass(world, days) {
  await world.crash(() => setClock(world.clock, days * DAY));
  await sweep(world.app);
}

const JUMPS = [
  ["forward while running", async ({ clock }) => setClock(clock, 9 * YEAR)],
  ["back while running", async ({ clock }) => setClock(clock, -57 * YEAR)],
  ["forward over a restart", (world) => world.crash(() => setClock(world.clock, 9 * YEAR))],
  ["back over a restart", (world) => world.crash(() => setClock(world.clock, -57 * YEAR))],
];

test.each(JUMPS)("a clock that jumps %s expires no reply and removes nothing young", async (_, jump) => {
  const world = await startWorld();
  for (const text of ["one", "/new"]) await world.ask(text);
  await world.platform.say("hi", { from: "stranger" });
  world.platform.fail("send", new PlatformError("retry", "too fast", { retryAfterMs: MINUTE }));
  await world.platform.say("waiting");
  await until(() => world.trace().at(-1).deliveries[0]?.detail);
  const before = counts(world);

  await jump(world);
  await sweep(world.app);
  await world.advanceUntil(() => world.platform.texts().includes("re: waiting"), { stepMs: MINUTE / 2, mostMs: HOUR });
  await world.quiet();
  await pass(world, 29);
  expect(counts(world)).toEqual(before);
  expect(await world.ask("and now?")).toBe("re: and now?");
});

test("a board that boots in 1970 keeps what it stored then, fires a reminder once, and still ages the rest", async () => {
  const world = await startWorld();
  const texts = () => world.trace().map(({ text }) => text);
  await world.ask("old");
  await pass(world, 20);
  await world.ask("/remind in 1m stretch");
  await world.advanceUntil(() => world.platform.texts().includes("Reminder: stretch"), { stepMs: MINUTE / 2 });
  await world.quiet();

  const since1970 = world.clock.now();
  await world.crash(() => setClock(world.clock, -since1970));
  await world.ask("before the time is known", { from: "teo" });
  setClock(world.clock, since1970);
  await world.clock.advance(MINUTE);
  await sweep(world.app);
  const [messages] = counts(world);
  await pass(world, 11);
  expect([messages, counts(world)[0]]).toEqual([4, 3]);
  await world.ask("still there?", { from: "teo" });
  expect(world.model.requests.at(-1).body.messages[2].content).toBe("re: before the time is known");
  expect(world.platform.texts().filter((text) => text.startsWith("Reminder: "))).toHaveLength(1);
  await pass(world, 31);
  expect(texts()).toEqual([]);
});

test("R3: records dated years ahead hold up no later sweep, and a workspace goes with its conversation", async () => {
  const world = await startWorld();
  setClock(world.clock, 9 * YEAR);
  await world.ask("from the future");
  setClock(world.clock, -9 * YEAR);
  await world.ask("from today", { from: "teo" });
  const folders = ["1", "2", "3", "notes"].map((name) => join(world.folder, "data/workspaces/chat", name));
  for (const folder of folders) mkdirSync(join(folder, "inner"), { recursive: true });
  await pass(world, 366);
  expect([counts(world)[0], folders.map(existsSync)]).toEqual([0, [true, false, true, true]]);
});

test("a pause is not lengthened by a clock that is set back", () => {
  const clock = fakeClock();
  const pauses = new Moments(clock);
  pauses.set("chat", MINUTE);
  setClock(clock, -YEAR);
  expect(pauses.msUntil("chat")).toBe(MINUTE);
});
