import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { contents, isSummary, sensible, textOf } from "../agents/support.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

test("/session tells the start and size of the history, in both languages", async () => {
  const world = await startWorld({ config: { server: { timezone: "Asia/Shanghai" } } });
  expect(await world.ask("/session")).toBe(en.noSession);
  for (const text of ["one", "two"]) await world.ask(text);
  expect(await world.ask("/session")).toMatch(
    /^Session 1, started Mon 2027-01-04 17:00 \+08:00\n.* 2 of your turns, about \d+ tokens$/,
  );
  await world.ask("/compact");
  await world.configure({ server: { language: "zh-CN" } });
  expect(await world.ask("/session")).toMatch(/0 轮对话.*\n更早的对话已压缩成摘要。$/);
});

test("/compact replaces the history with a summary, and asks nothing when there is none", async () => {
  const world = await startWorld();
  world.model.respond(sensible());
  expect(await world.ask("/compact")).toBe(en.noSession);
  await world.ask("one");
  for (const _ of [1, 2]) expect(await world.ask("/compact")).toBe(en.compacted);
  await world.ask("two");
  expect(world.model.requests).toHaveLength(3);
  expect(contents(world.model.requests[2])).toEqual([
    "Be brief.",
    "[Summary of the conversation so far:\nsummary 1]\n\ntwo",
  ]);
});

test("/compact takes a history that has outgrown the model in steps", async () => {
  const world = await startWorld();
  world.model.respond(sensible());
  for (let turn = 0; turn < 20; turn++) await world.ask(`question ${turn} ${"x".repeat(80)}`);
  await world.configure({ models: { local: { context_tokens: 2048 } } });
  expect(await world.ask("/compact")).toBe(en.compacted);
  const steps = world.model.requests.filter(isSummary).map(textOf);
  expect(steps[0]).toContain("question 0");
  expect(steps[1]).toContain("summary 1");
  expect(steps.at(-1)).toContain("question 19");
});

test("/compact that fails or is stopped changes nothing, and shows typing meanwhile", async () => {
  const world = await startWorld({ config: { models: { local: { retry_seconds: 0 } } } });
  await world.ask("one");
  for (const _ of [1, 2]) world.model.next(() => "");
  expect(await world.ask("/compact")).toBe(en.notCompacted);
  world.model.next((_, stream) => stream.fail(503, "busy"));
  expect(await world.ask("/compact")).toBe(en.modelFailed.unreachable);
  const held = world.model.hold();
  await world.platform.say("/compact");
  await held;
  await world.clock.advance(SECOND);
  expect(await world.ask("/stop")).toBe(en.stopped);
  await until(() => world.platform.callsOf("typing").length === 2);
  expect(world.platform.callsOf("typing").map(({ on }) => on)).toEqual([true, false]);
  await world.ask("two");
  expect(contents(world.model.requests.at(-1))).toEqual(["Be brief.", "one", "re: one", "two"]);
});
