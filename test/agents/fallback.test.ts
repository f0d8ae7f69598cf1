import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { zhCN } from "../../src/notices/zh-CN.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { pass } from "../outbox/support.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";
import { anotherModel, contents, finishCounting } from "./support.ts";

describe("fallback", () => {
  async function start() {
    const [second, third] = [anotherModel(), anotherModel()];
    const models = {
      local: { fallback: ["second", "third"], input_price: 1000 },
      second: { base_url: second.url, input_price: 100 },
      third: { base_url: third.url, input_price: 10 },
    };
    return { world: await startWorld({ config: { models } }), second, third };
  }

  test("tries the models in order with the clock standing still, and charges the one that answered", async () => {
    const { world, second, third } = await start();
    await world.model.down();
    second.next((_, stream) => stream.fail(503, "busy"));
    third.next((_, stream) => finishCounting(stream, "from the third", { prompt: 1000 }));
    expect(await world.ask("one")).toBe("from the third");
    expect(world.trace()[0].usage).toMatchObject({ model: "third", promptTokens: 1000, cost: 0.01 });
    expect(await world.ask("two")).toBe("other re: two");
    expect(third.requests).toHaveLength(1);
    world.model.up();
    expect(await world.ask("three")).toBe("re: three");
    expect(contents(world.model.requests.at(-1))).toContain("from the third");
  });

  test("also writes summaries", async () => {
    const { world } = await start();
    await world.model.down();
    await world.crash();
    await world.ask("one");
    expect(await world.ask("/compact")).toBe(en.compacted);
  });

  test("is not used once text was shown, nor for a request that is refused", async () => {
    const { world, second } = await start();
    world.model.next((_, stream) => stream.fail(400, "no"));
    await world.ask("one");
    world.model.next((_, stream) => [stream.text("The answer is"), stream.cut()]);
    await world.ask("two");
    expect(world.platform.texts()).toEqual([
      en.modelFailed.rejected,
      "The answer is",
      `${en.cutOff} ${en.modelFailed.cut}`,
    ]);
    expect(second.requests).toEqual([]);
  });

  test("does not hide a refused key from the admins", async () => {
    const { world } = await start();
    world.model.respond((_, stream) => stream.fail(401, "no"));
    for (const text of ["one", "two"]) expect(await world.ask(text, { from: "teo" })).toBe(`other re: ${text}`);
    expect(world.platform.texts("mira")).toEqual([expect.stringContaining("models.local.api_key")]);
  });
});

test.each([
  ["key", 401, "en", en],
  ["balance", 402, "zh-CN", zhCN],
])(
  "admins are told once about a %s, and again only after the model has worked",
  async (kind, status, language, notices) => {
    const world = await startWorld({
      config: { server: { language }, models: { local: { api_key: "sk-very-secret" } } },
    });
    const askRefused = async () => {
      world.model.next((_, stream) => stream.fail(status, { error: { message: "Not with sk-very-secret" } }));
      expect(await world.ask("hi", { from: "teo" })).toBe(notices.modelFailed[kind]);
    };
    await askRefused();
    await askRefused();
    expect(world.platform.texts("mira")).toEqual([expect.stringContaining(notices.modelNeedsAdmin("local", ""))]);
    await world.ask("hi", { from: "teo" });
    await askRefused();
    expect(world.platform.texts("mira")).toHaveLength(2);
    expect(JSON.stringify([world.platform.texts(), world.logs, world.trace()])).not.toContain("very-secret");
  },
);

test("someone queued behind a busy model is told once, and someone being served is not", async () => {
  const world = await startWorld();
  const held = world.model.hold();
  await world.platform.say("slow");
  const stream = await held;
  await world.platform.say("hi", { from: "teo" });
  await until(() => world.status().models[0].waiting === 1);
  await pass(world, 29 * SECOND);
  expect(world.platform.texts()).toEqual([]);
  await pass(world, 100 * SECOND);
  stream.text("at last");
  stream.finish();
  await world.quiet();
  expect(world.platform.texts("teo")).toEqual([en.queued, "re: hi"]);
  expect(world.platform.texts("mira")).toEqual(["at last"]);
});
