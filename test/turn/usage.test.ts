import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { DAY, HOUR, SECOND } from "../../src/runtime/clock.ts";
import { callOf, finishCounting, idle } from "../agents/support.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

const PRICES = { input_price: 1000, cached_price: 100, output_price: 2000 };
const total = ({ app }) =>
  app.store.get("SELECT total(prompt_tokens + completion_tokens) AS tokens FROM usage WHERE channel != ''").tokens;

/** Each request takes 100 tokens, and costs 0.084. */
async function metered(limits = {}, server = {}) {
  const world = await startWorld({
    config: {
      server,
      models: { local: PRICES },
      agents: { assistant: { tools: ["read_attachment", "send_message"], ...limits } },
    },
  });
  world.model.respond((_, stream) => finishCounting(stream, "ok", { prompt: 80, cached: 40, completion: 20 }));
  return world;
}

/** Moves the clock while the program is down, which spares it the timers in between. */
const skip = (world, ms) => world.crash(() => world.clock.advance(ms));

test("the trace has a turn's tokens, time and price, over all its requests", async () => {
  const world = await metered();
  const held = world.model.hold();
  await world.platform.say("hi");
  const stream = await held;
  await world.clock.advance(3 * SECOND);
  const [{ name, input }] = callOf(world.model.requests[0].body, "send_message", { text: "a note" }).calls;
  stream.call(name, input);
  finishCounting(stream, "", { prompt: 50, completion: 5 });
  await world.quiet();
  const counts = { promptTokens: 130, cachedTokens: 40, completionTokens: 25 };
  expect(world.trace()[0].usage).toEqual({ model: "local", ms: 3000, ...counts, cost: expect.closeTo(0.144, 9) });
});

test("cached tokens cost the full price unless they have their own", async () => {
  const world = await metered();
  await world.configure({ models: { local: { cached_price: undefined } } });
  await world.ask("hi");
  expect(world.trace()[0].usage.cost).toBeCloseTo(0.12, 9);
});

describe.each([
  ["tokens", 200],
  ["cost", 0.15],
])("a limit on %s", (unit, limit) => {
  test.each(["daily", "monthly"])("%s, holds for everyone, across a restart, until its period ends", async (period) => {
    const world = await metered({ [`${period}_${unit}`]: limit });
    for (const from of ["teo", "ann"]) expect(await world.ask("hi", { from })).toBe("ok");
    await world.crash();
    expect(await world.ask("hi")).toBe(en.limitReached(period, false));
    expect(await world.ask("/compact", { from: "teo" })).toBe(en.limitReached(period, false));
    expect(world.trace().at(-1)).toMatchObject({
      reason: "limit",
      detail: expect.stringContaining(`assistant.${period}_${unit}`),
    });
    expect(world.model.requests).toHaveLength(2);
    await skip(world, DAY);
    expect(await world.ask("hi")).toBe(period === "daily" ? "ok" : en.limitReached(period, false));
  });

  test.each(["daily", "monthly"])(
    "%s for a sender, follows them into groups and spares others and admins",
    async (period) => {
      const world = await metered({ [`sender_${period}_${unit}`]: limit });
      for (const from of ["teo", "teo", "ann", "mira", "mira", "mira"])
        expect(await world.ask("hi", { from })).toBe("ok");
      expect(await world.ask("hi", { from: "teo", chat: "ops", addressee: "self" })).toBe(
        en.limitReached(period, true),
      );
    },
  );
});

test.each([
  ["daily", "Asia/Shanghai", 7 * HOUR],
  ["daily", "America/Los_Angeles", 23 * HOUR],
  ["monthly", "Asia/Shanghai", 27 * DAY + 7 * HOUR],
  ["monthly", "America/Los_Angeles", 27 * DAY + 23 * HOUR],
])("a %s limit ends at midnight in %s", async (period, timezone, untilMidnight) => {
  const world = await metered({ [`${period}_tokens`]: 100 }, { timezone });
  await world.ask("hi");
  await skip(world, untilMidnight - SECOND);
  expect(await world.ask("hi")).toBe(en.limitReached(period, false));
  await world.clock.advance(SECOND);
  expect(await world.ask("hi")).toBe("ok");
});

test("a turn that is stopped before its first word still counts, unless it never left the queue", async () => {
  const world = await metered();
  const held = world.model.hold();
  await world.platform.say("word ".repeat(300));
  await held;
  await world.platform.say("queued", { from: "teo" });
  await until(() => world.status().models[0].waiting === 1);
  await world.platform.say("/stop", { from: "teo" });
  await until(() => world.platform.sent.length === 1);
  expect(total(world)).toBe(0);
  await world.ask("/stop");
  expect(total(world)).toBeWithin(500, 1000);
});

test("both runs of a corrected turn count", async () => {
  const world = await metered();
  const held = world.model.hold();
  await world.platform.say("word ".repeat(300));
  await held;
  await world.ask("/steer shorter");
  expect(total(world)).toBeWithin(600, 1100);
});

test("summaries count, whether asked for or not", async () => {
  const world = await metered();
  for (const text of ["hi", "word ".repeat(2000)]) await world.ask(text);
  await idle(world);
  expect([world.model.requests.length, total(world)]).toEqual([3, 300]);
  await world.ask("hi");
  await world.ask("/compact");
  await idle(world);
  expect(total(world)).toBe(world.model.requests.length * 100);
});

test("/usage shows one's own use, and everyone's to an admin, in both languages", async () => {
  const world = await metered();
  await world.ask("hi", { from: "teo" });
  await skip(world, DAY);
  for (const from of ["teo", "ann"]) await world.ask("hi", { from });
  expect(await world.ask("/usage", { from: "teo" })).toBe(
    "You today: 80 tokens in (40 cached), 20 out, cost 0.084\nYou this month: 160 tokens in (80 cached), 40 out, cost 0.168",
  );
  await world.configure({ server: { language: "zh-CN" }, models: { local: { output_price: 1e8 } } });
  await world.ask("hi", { from: "ann" });
  expect(await world.ask("/usage")).toEndWith("所有人本月：输入 320 token（缓存 160），输出 80，费用 2000.3");
});
