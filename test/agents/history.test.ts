import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { toMessages } from "../../src/agents/prompt.ts";
import { en } from "../../src/notices/en.ts";
import { until } from "../support/clock.ts";
import { lastWords } from "../support/world.ts";
import { anotherModel, callOf, contents, idle, sensible, textOf, toolWorld } from "./support.ts";

test("M4: any damaged history makes a request that a strict server accepts, with every word of the user's", async () => {
  const server = anotherModel({ contextTokens: 100_000 });
  const id = fc.constantFrom("a", "b", "c");
  const text = fc.constantFrom("", " ", "words");
  const entry = fc.oneof(
    fc.constant({ role: "user" }),
    fc.record(
      {
        role: fc.constant("assistant"),
        text,
        calls: fc.array(
          id.map((id) => ({ id, name: "look", input: {} })),
          { maxLength: 3 },
        ),
        interrupted: fc.constant(true),
      },
      { requiredKeys: ["role", "text"] },
    ),
    fc.record({ role: fc.constant("tool"), callId: id, name: fc.constant("look"), text }),
  );
  const onWire = ({ role, content, calls, callId }) => ({
    role,
    content,
    tool_call_id: callId,
    tool_calls: calls?.map(({ id, name }) => ({ id, function: { name, arguments: "{}" } })),
  });
  const property = fc.asyncProperty(
    fc.array(entry, { maxLength: 12, size: "max" }),
    fc.boolean(),
    async (damaged, tools) => {
      const entries = [...damaged, { role: "user" }].map((entry, index) =>
        entry.role === "user" ? { ...entry, parts: [{ tag: "said", text: `<${index}>` }] } : entry,
      );
      const messages = toMessages("Be brief.", entries, { images: new Map(), tools }).map(onWire);
      const response = await fetch(`${server.url}/chat/completions`, {
        method: "POST",
        body: JSON.stringify({ messages }),
      });
      expect(await response.text()).toContain("other re:");
      expect(JSON.stringify(messages).match(/<\d+>/g)).toEqual(entries.flatMap(({ parts }) => parts?.[0].text ?? []));
      expect(
        messages.filter(({ role, content, tool_calls }) => role === "assistant" && !content.trim() && !tool_calls),
      ).toEqual([]);
      if (!tools) expect(messages.filter(({ role, tool_calls }) => role === "tool" || tool_calls)).toEqual([]);
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 400 });
});

test.each(["llama", "ollama"])(
  "M4: stops, failures, approvals and trims never make %s refuse a request",
  async (kind) => {
    let hung = 0;
    const tools = { look: () => "a heron ".repeat(100), hang: () => new Promise(() => hung++), risky: () => "" };
    const world = await toolWorld(tools, {
      model: { kind, contextTokens: 2048 },
      approve: ["box/look", "box/hang"],
      config: { models: { local: { retry_seconds: 0, context_tokens: 2048 } } },
    });
    const answer = sensible();
    let accepted = 0;
    let holding = 0;
    const troubles = {
      "stop before text": () => void holding++,
      "stop in text": (_, stream) => void [stream.text("half"), holding++],
      "stop in a tool": (body) => callOf(body, "hang"),
      cut: (_, stream) => void [stream.text("half"), stream.cut()],
      down: (_, stream) => stream.fail(503, "busy"),
      "down after a tool": (body, stream) =>
        body.messages.at(-1).role === "tool" ? stream.fail(503, "busy") : callOf(body, "look"),
      empty: () => "",
      approval: (body) => ({ calls: [...callOf(body, "risky").calls, ...callOf(body, "look").calls] }),
    };
    world.model.respond((body, stream) => {
      accepted++;
      return (troubles[lastWords(body).slice(4)] ?? answer)(body, stream);
    });
    for (const text of await fc.sample(fc.constantFrom(...Object.keys(troubles), "look"), { seed: 4, numRuns: 60 })) {
      const before = hung + holding;
      await world.platform.say(text);
      if (text.startsWith("stop")) {
        await until(() => hung + holding > before);
        await world.platform.say("/stop");
      }
      await idle(world);
    }
    expect(await world.ask("still there?")).toBe("re: still there?");
    await idle(world);
    expect(accepted).toBe(world.model.requests.length);
    expect(textOf(world.model.requests.at(-1))).toContain("Summary of");
  },
  30_000,
);

describe("something that the model refuses", () => {
  const refusing = (answer) => (body, stream) =>
    textOf({ body }).includes("taboo") ? stream.fail(400, { error: { message: "Content Exists Risk" } }) : answer(body);
  async function start() {
    const world = await toolWorld({ look: () => "taboo" }, { config: { models: { local: { retry_seconds: 0 } } } });
    world.model.respond(refusing(sensible()));
    await world.ask("one");
    return world;
  }
  async function expectMended(world, kept) {
    expect(await world.ask("two")).toBe("re: two");
    expect(world.platform.texts().at(-1)).toBe(en.historyRefused);
    const before = world.model.requests.length;
    await world.ask("three");
    expect(world.model.requests.slice(before).map(contents)).toEqual([
      ["Be brief.", ...kept, "two", "re: two", "three"],
    ]);
  }

  test("in a new question costs no history", async () => {
    const world = await start();
    expect(await world.ask("taboo")).toBe(en.modelFailed.rejected);
    await world.ask("two");
    expect(contents(world.model.requests.at(-1))).toEqual(["Be brief.", "one", "re: one", "two"]);
  });

  test("in a question that was stored while it was down costs only that question", async () => {
    const world = await start();
    await world.model.down();
    expect(await world.ask("taboo")).toBe(en.modelFailed.unreachable);
    world.model.up();
    await expectMended(world, ["one", "re: one"]);
  });

  test("in its own answer costs only that exchange", async () => {
    const world = await start();
    world.model.next(() => "taboo");
    await world.ask("say it");
    await expectMended(world, ["one", "re: one"]);
  });

  test("in a tool's result costs only that exchange", async () => {
    const world = await start();
    expect(await world.ask("look")).toBe(en.modelFailed.rejected);
    await expectMended(world, ["one", "re: one"]);
  });

  test("in the summary costs the summary, and the chat is told", async () => {
    const world = await start();
    world.model.next(() => "taboo");
    await world.ask("/compact");
    await expectMended(world, []);
  });

  test("further back costs the history, which no summary brings back", async () => {
    const world = await start();
    world.model.respond(sensible());
    for (const text of ["taboo", "after"]) await world.ask(text);
    world.model.respond(refusing(sensible()));
    await expectMended(world, []);
    expect(await world.ask("/compact")).toBe(en.compacted);
  });
});

test("DeepSeek gets the reasoning behind each call back, in that turn and after a restart", async () => {
  const world = await toolWorld(
    { look: () => "a heron" },
    { model: { kind: "deepseek" }, config: { models: { local: { provider: "deepseek", thinking: true } } } },
  );
  world.model.next((body, stream) => {
    stream.reasoning("I should look");
    return callOf(body, "look");
  });
  await world.ask("look");
  await world.crash();
  await world.ask("thanks");
  const replayed = world.model.requests.map(({ body }) =>
    body.messages.flatMap(({ reasoning_content }) => reasoning_content ?? []),
  );
  expect(replayed).toEqual([[], ["I should look"], ["I should look"]]);
  expect(world.platform.texts()).toEqual(["looked", "re: thanks"]);
});
