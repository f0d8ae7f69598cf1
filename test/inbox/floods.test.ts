import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { begin, finish, reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

describe("messages_per_minute", () => {
  const limitedTo = (messages_per_minute) => startWorld({ config: { channels: { chat: { messages_per_minute } } } });
  const teo = { from: "teo" };

  test("tells the sender once, counts over all their chats, and comes back with time", async () => {
    const world = await limitedTo(2);
    for (const text of ["one", "two"]) await world.ask(text, teo);
    expect(await world.ask("three", teo)).toBe(en.tooFast);
    await world.platform.say("four", { ...teo, chat: "ops", addressee: "self" });
    expect(world.trace().find(({ chat }) => chat === "ops")).toMatchObject({ verdict: "refused", reason: "too-fast" });
    await world.clock.advance(30 * SECOND);
    await world.ask("five", teo);
    await world.platform.say("six", teo);
    await world.quiet();
    expect(world.platform.texts()).toEqual(["re: one", "re: two", en.tooFast, "re: five"]);
  });

  test("spares other people, admins, overheard talk and redeliveries", async () => {
    const world = await limitedTo(2);
    for (const text of ["a", "b", "c"]) await world.platform.say(text, { ...teo, chat: "ops" });
    const event = await world.platform.say("one", teo);
    await world.platform.emit([event, event]);
    await world.quiet();
    for (const from of ["teo", "ann", "mira", "mira", "mira"]) expect(await world.ask("hi", { from })).toBe("re: hi");
  });

  test("never refuses a /stop that has something to stop", async () => {
    const world = await limitedTo(1);
    await begin(world, "slow", teo);
    expect(await world.ask("/stop", teo)).toBe(en.stopped);
    expect(await world.ask("/stop", teo)).toBe(en.tooFast);
  });
});

describe("a flood of commands", () => {
  const paced = { capabilities: { pacing: { chat: { intervalMs: 3 * SECOND, burst: 1 } } } };
  async function flood(world, command) {
    for (let count = 0; count < 60; count++) await world.platform.say(command, { chat: "ops", from: "teo" });
  }

  test.each(["/help", "/new"])("%s does not bury another person's answer", async (command) => {
    const world = await startWorld({ platform: paced });
    await flood(world, command);
    await world.platform.say("hi", { chat: "ops", addressee: "self" });
    await until(() => world.status().turns.unanswered === 0);
    await world.advanceUntil(() => world.platform.texts().includes("re: hi"), {
      stepMs: 3 * SECOND,
      mostMs: 10 * MINUTE,
    });
    expect(world.platform.texts().indexOf("re: hi")).toBeLessThanOrEqual(11);
    expect(reasons(world)).toContain("too-many-commands");
  });

  test("leaves its sender's /stop working", async () => {
    const world = await startWorld({ platform: paced });
    const stream = await begin(world, "slow", { chat: "ops", from: "teo", addressee: "self" });
    await flood(world, "/help");
    await world.platform.say("/stop", { chat: "ops", from: "teo" });
    await until(() => stream.signal.aborted && reasons(world).includes("stopped"));
  });
});

test("R1: the queries of a group's turn scan no table", async () => {
  const world = await startWorld();
  await world.ask("warm up");
  const { store } = world.app;
  const used = new Map();
  for (const method of ["get", "all", "run"]) {
    const original = store[method].bind(store);
    store[method] = (sql, ...values) => {
      used.set(sql, values);
      return original(sql, ...values);
    };
  }
  const group = { chat: "ops", addressee: "self" };
  await world.platform.say("talk", { chat: "ops" });
  await world.platform.say("hi", { from: "stranger" });
  const stream = await begin(world, "one", group);
  for (const text of ["/whoami", "two"]) await world.platform.say(text, group);
  finish(stream, "first");
  await until(() => world.platform.texts("ops").length === 3);
  const hot = [...used];
  // The driver leaves an explained write open, and no commit could follow it.
  await world.quiet();

  const plans = hot.flatMap(([sql, values]) =>
    store.all(`EXPLAIN QUERY PLAN ${sql}`, ...values).map(({ detail }) => ({ sql, detail })),
  );
  expect(plans.map(({ detail }) => detail).join("\n")).toMatch(/SEARCH messages USING INDEX messages_waiting/);
  expect(plans.filter(({ detail }) => /^SCAN (?!CONSTANT|\d+-ROW VALUES|\(?subquery)/.test(detail))).toEqual([]);
});
