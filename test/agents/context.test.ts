import { describe, expect, test } from "bun:test";
import { BUILT_IN_TOOLS } from "../../src/config/schema.ts";
import { en } from "../../src/notices/en.ts";
import { MINUTE } from "../../src/runtime/clock.ts";
import type { ModelStream } from "../simulators/model.ts";
import { until } from "../support/clock.ts";
import { lastWords, startWorld } from "../support/world.ts";
import {
  callOf,
  contents,
  extendsRequest,
  finishCounting,
  idle,
  isSummary,
  sensible,
  textOf,
  toolWorld,
} from "./support.ts";

const question = (turn) => `question ${turn} ${"x".repeat(80)}`;
const tokensOf = ({ body }) => Buffer.byteLength(JSON.stringify([body.messages, body.tools])) / 4;
const SLOW = 30_000;

test('the first request for "hi" is at most 3,500 bytes with every built-in tool on', async () => {
  const tools = [...BUILT_IN_TOOLS];
  const world = await startWorld({ config: { agents: { assistant: { prompt: undefined, tools } } } });
  await world.ask("hi");
  const [{ body, bytes }] = world.model.requests;
  expect(body.tools.map((tool) => tool.function.name)).toEqual(tools);
  expect(bytes).toBeLessThanOrEqual(3500);
});

test("M3: each request extends the last, through tool calls, time passing and a crash", async () => {
  const world = await toolWorld({ look: () => "a heron" });
  for (const text of ["hi", "look", "thanks", "look"]) {
    await world.ask(text);
    await world.clock.advance(MINUTE);
    if (text === "thanks") await world.crash();
  }
  const { requests } = world.model;
  expect(requests.slice(1).map((request, index) => extendsRequest(request, requests[index]))).toEqual(
    Array(5).fill(true),
  );
});

describe.each([
  ["rejects overflow", { kind: "llama" }, {}],
  ["truncates in silence", { kind: "ollama" }, { provider: "openai" }],
])("M2: a server of 4,096 tokens that %s", (_, model, local) => {
  const start = (tools) => toolWorld(tools, { model, config: { models: { local } } });

  test(
    "answers 200 turns and a 100 KB result, is never sent too much, and loses its cache rarely",
    async () => {
      const world = await start({ look: () => "茶 result ".repeat(10_000) });
      for (let turn = 0; turn < 200; turn++) {
        const [asked, answer] = turn % 70 === 30 ? ["look", "looked"] : [question(turn), `re: ${question(turn)}`];
        expect(await world.ask(asked)).toBe(answer);
        await idle(world);
      }
      const { requests } = world.model;
      expect(Math.max(...requests.map(tokensOf))).toBeLessThan(4096);
      const summaries = requests.filter(isSummary);
      const turns = requests.filter((request) => !isSummary(request));
      expect(turns).toHaveLength(203);
      expect(summaries.length).toBeWithin(5, 16);
      const cacheMisses = turns.slice(1).filter((request, index) => !extendsRequest(request, turns[index]));
      // Each long result may force a trim.
      expect(cacheMisses.length).toBeLessThanOrEqual(summaries.length + 3);
      const uncached = summaries.filter((summary) => {
        const prefix = { body: { ...summary.body, messages: summary.body.messages.slice(0, -1) } };
        return !extendsRequest(requests[requests.indexOf(summary) - 1], prefix);
      });
      expect(uncached.length).toBeLessThanOrEqual(3);
      const everSummarised = summaries.map(textOf).join() + textOf(turns.at(-1));
      for (const turn of [0, 29, 31, 99, 150, 198]) expect(everSummarised).toContain(question(turn));
    },
    SLOW,
  );

  test("keeps the question and the newest result through many long results in one turn", async () => {
    const world = await start({ look: ({ page }) => `page ${page} ${"word ".repeat(20_000)}` });
    let page = 0;
    world.model.respond((body) => (page < 8 ? callOf(body, "look", { page: ++page }) : lastWords(body)));
    expect(await world.ask("read it all")).toBe("re: read it all");
    const turn = world.model.requests.slice(0, 9);
    expect(Math.max(...turn.map(tokensOf))).toBeLessThan(4096);
    expect(contents(turn[8]).at(-1).length).toBeGreaterThan(3000);
    expect(await world.ask("thanks")).toBe("re: thanks");
  });
});

test("M2: a server that counts three times our estimate is learned from", async () => {
  const world = await startWorld();
  const answer = sensible();
  let overflows = 0;
  world.model.respond((body, stream) => {
    const prompt = Math.ceil(tokensOf({ body }) * 4);
    if (prompt <= 4096) return finishCounting(stream, answer(body), { prompt });
    overflows++;
    stream.fail(400, { error: { message: "the request exceeds the available context size" } });
  });
  for (let turn = 0; turn < 40; turn++) expect(await world.ask(question(turn))).toBe(`re: ${question(turn)}`);
  expect(overflows).toBe(0);
});

test("M2: an overflow that was not foreseen shrinks the history, and then the tool's result", async () => {
  const world = await toolWorld({ look: () => "word ".repeat(1000) });
  const answer = sensible();
  for (const turn of [0, 1, 2, 3]) await world.ask(question(turn));
  world.model.respond((body, stream) =>
    textOf({ body }).length > 1000
      ? stream.fail(400, { error: { code: "context_length_exceeded", message: "too long" } })
      : answer(body),
  );
  expect(await world.ask("look")).toBe("looked");
  expect(await world.ask("thanks")).toBe("re: thanks");
});

test("tools that alone would fill the context are left out, admins are told once, and history is kept", async () => {
  const many = Array.from({ length: 40 }, (_, index) => [
    `t${index}`,
    { run: () => "", description: "word ".repeat(100) },
  ]);
  const world = await toolWorld(Object.fromEntries(many));
  for (const text of ["one", "two"]) expect(await world.ask(text, { from: "teo" })).toBe(`re: ${text}`);
  expect(world.model.requests.map(({ body }) => [body.tools, body.messages.length])).toEqual([
    [undefined, 2],
    [undefined, 4],
  ]);
  expect(world.platform.texts("mira")).toEqual([expect.stringContaining("models.local.context_tokens")]);
});

describe("a summary", () => {
  /** With two slots, so that turns go on beside the first summary, whose stream is left open. */
  async function summarising() {
    const world = await startWorld({
      model: { contextTokens: 2048 },
      config: {
        models: { local: { concurrency: 2 } },
        agents: { assistant: { tools: ["read_attachment", "send_message"] } },
      },
    });
    const answer = sensible();
    let stream: ModelStream;
    world.model.respond((body, opened) => {
      if (stream || !isSummary({ body })) return answer(body);
      stream = opened;
    });
    for (let turn = 0; !stream; turn++) await world.ask(question(turn));
    const land = async () => {
      stream.text("the late summary");
      stream.finish();
      await idle(world);
    };
    const promptOf = async (text) => {
      await world.ask(text);
      return textOf(world.model.requests.findLast((request) => !isSummary(request)));
    };
    return { world, stream, land, promptOf };
  }

  test("keeps the turns that ran beside it, and survives a crash", async () => {
    const { world, land, promptOf } = await summarising();
    expect(await world.ask("meanwhile")).toBe("re: meanwhile");
    await land();
    await world.crash();
    const prompt = await promptOf("next");
    expect(prompt).toContain("the late summary");
    expect(prompt).toContain("re: meanwhile");
    expect(prompt).not.toContain(question(0));
    expect(world.model.requests.filter(isSummary)).toHaveLength(1);
  });

  test("that lands during a turn is not followed by another", async () => {
    const { world, stream } = await summarising();
    const held = world.model.hold();
    await world.platform.say("meanwhile");
    const answer = await held;
    stream.text("landed");
    stream.finish();
    await until(() => world.app.store.get("SELECT 1 FROM sessions WHERE summary = 'landed'"));
    answer.text("word ".repeat(60));
    answer.finish();
    await idle(world);
    expect(world.model.requests.filter(isSummary)).toHaveLength(1);
  });

  test("that a crash cut short is written after the next turn", async () => {
    const { world, promptOf } = await summarising();
    await world.crash();
    await world.ask("back");
    await idle(world);
    expect(await promptOf("next")).toContain("Summary of");
  });

  test("that lands after /new stays out of the new session", async () => {
    const { world, land, promptOf } = await summarising();
    await world.ask("/new");
    await world.ask("fresh");
    await land();
    await promptOf("next");
    expect(contents(world.model.requests.at(-1))).toEqual(["Be brief.", "fresh", "re: fresh", "next"]);
  });

  test("that lands after /compact does not replace the fuller one", async () => {
    const { world, land, promptOf } = await summarising();
    expect(await world.ask("/compact")).toBe(en.compacted);
    await land();
    const prompt = await promptOf("next");
    expect(prompt).toMatch(/summary \d/);
    expect(prompt).not.toMatch(/late summary|question/);
  });

  test("that is overtaken by trims leaves no gap: the next one covers what they dropped", async () => {
    const { world, land, promptOf } = await summarising();
    for (let turn = 100; turn < 114; turn++) expect(await world.ask(question(turn))).toBe(`re: ${question(turn)}`);
    await land();
    expect(await promptOf("next")).not.toContain(question(100));
    await world.ask("/compact");
    const summarised = world.model.requests.filter(isSummary).map(textOf).join();
    for (let turn = 100; turn < 114; turn++) expect(summarised).toContain(question(turn));
  });

  test("covers what one long message pushed out", async () => {
    const world = await startWorld();
    world.model.respond(sensible());
    for (let turn = 0; turn < 15; turn++) await world.ask(question(turn));
    world.model.next(() => "long indeed");
    await world.ask("word ".repeat(1900));
    await idle(world);
    const [long, summary] = world.model.requests.slice(15).map(textOf);
    expect(long).not.toContain(question(0));
    expect(summary).toContain(question(0));
  });

  test.each(["", "NO_REPLY", '<tool_call>{"name":"x"}'])(
    "of %p is not stored, nor asked for again after every turn",
    async (text) => {
      const world = await startWorld({ model: { contextTokens: 2048 } });
      world.model.respond((body) => (isSummary({ body }) ? text : lastWords(body)));
      for (let turn = 0; turn < 40; turn++) expect(await world.ask(question(turn))).toBe(`re: ${question(turn)}`);
      expect(world.model.requests.filter(isSummary).map(({ body }) => !!body.tools)).toEqual([true, false]);
      expect(textOf(world.model.requests.at(-1))).not.toContain("Summary of");
      world.model.respond(sensible());
      await world.clock.advance(10 * MINUTE);
      for (let turn = 0; turn < 20; turn++) await world.ask(question(turn));
      expect(textOf(world.model.requests.at(-1))).toContain("Summary of");
    },
  );

  test("M8: waits for three people who wrote while it was due", async () => {
    const world = await startWorld({ config: { channels: { chat: { allow_users: ["*"] } } } });
    await world.ask("my name is Mira");
    const crowding = world.model.hold();
    await world.platform.say("tell me everything");
    const stream = await crowding;
    const slow = world.model.hold();
    for (const from of ["teo", "ann", "bo"]) await world.platform.say(from, { from });
    await until(() => world.status().models[0].waiting === 3);
    stream.text("word ".repeat(1900));
    stream.finish();
    const teos = await slow;
    await until(() => world.status().models[0].waiting === 3);
    await world.platform.say("cy", { from: "cy" });
    await until(() => world.status().models[0].waiting === 4);
    teos.text("hello");
    teos.finish();
    await idle(world);
    const order = world.model.requests
      .slice(2)
      .map((request) => (isSummary(request) ? "summary" : contents(request).at(-1)));
    expect(order).toEqual(["teo", "ann", "bo", "cy", "summary"]);
  });
});
