import { afterEach, expect, test } from "bun:test";
import * as fc from "fast-check";
import { Calls, fragmentOf } from "../../../src/agents/models/calls.ts";
import { until } from "../../support/clock.ts";
import { cleanUp, connect, event, IMAGE, recorded, simulate, WEATHER, withImage } from "./support.ts";

afterEach(cleanUp);

const piece = (name, input, fields = {}) => ({ ...fields, function: { name, arguments: input } });
function assemble(pieces, finish = "stop") {
  const calls = new Calls(10_000);
  for (const entry of pieces) calls.add(fragmentOf(entry));
  return calls.end(finish);
}
const history = (reasoning) => [
  { role: "user", content: "Rain?" },
  {
    role: "assistant",
    content: "",
    reasoning,
    calls: [{ id: "abc123xyz", name: "weather", input: { z: 1, a: "茶" } }],
  },
  { role: "tool", content: "No", callId: "abc123xyz", name: "weather" },
];

test.each([
  ["an index and an id", (n, first) => ({ index: n, id: first ? `id${n}` : undefined })],
  ["no index", (n, first) => ({ id: first ? `id${n}` : undefined })],
  ["index 0 on all", (n, first) => ({ index: 0, id: first ? `id${n}` : undefined })],
  ["no id", (n) => ({ index: n })],
  ["an id that comes late", (n, first) => ({ index: n, id: first ? undefined : `id${n}` })],
  ["one id for all", (n) => ({ index: n, id: "same" })],
  ["neither", () => ({})],
  ["the name on every piece", (n) => ({ index: 0, id: `id${n}` }), true],
])("calls with %s come out whole and apart, however they are cut", (_what, fields, repeatsName = false) => {
  const input = fc.record({ text: fc.string({ unit: fc.constantFrom(...'{}[]"\\ a茶') }), list: fc.array(fc.nat()) });
  fc.assert(
    fc.property(fc.array(input, { minLength: 1, maxLength: 3 }), fc.integer({ min: 1, max: 9 }), (inputs, size) => {
      const pieces = inputs.flatMap((value, n) =>
        ["", ...JSON.stringify(value).match(new RegExp(`.{1,${size}}`, "g"))].map((text, at) =>
          piece(at === 0 || repeatsName ? "f" : undefined, text, fields(n, at === 0)),
        ),
      );
      const { calls, brokenCalls } = assemble(pieces);
      expect([calls.map((call) => call.input), brokenCalls]).toEqual([inputs, undefined]);
      expect(new Set(calls.map(({ id }) => id)).size).toBe(inputs.length);
    }),
    { seed: 6, numRuns: 40 },
  );
});

test("interleaved calls are told apart by index, and a missing id is nine letters and digits", () => {
  const texts = [piece("a", '{"x":'), piece("b", '{"y":'), piece(null, "1}"), piece(null, "2}")];
  const id = expect.stringMatching(/^[a-z0-9]{9}$/);
  expect(assemble(texts.map((entry, at) => ({ ...entry, index: at % 2 }))).calls).toEqual([
    { id, name: "a", input: { x: 1 } },
    { id, name: "b", input: { y: 2 } },
  ]);
});

test.each([
  [{ x: 1 }, "stop", { x: 1 }],
  ["", "stop", {}],
  [null, "stop", {}],
  ['{"x":"\\ud83d"}', "stop", { x: "\ufffd" }],
  ['{"x":1}', "length", { x: 1 }],
  ["", "length", undefined],
  ['{"x":', "length", undefined],
  ["[1]", "stop", undefined],
  ["{}{}", "stop", undefined],
  [`{"x":${"[".repeat(70)}${"]".repeat(70)}}`, "stop", undefined],
])("the arguments %j, ending in %s, are %j", (text, finish, input) => {
  const expected = input ? { calls: [{ id: "1", name: "f", input }] } : { brokenCalls: ["f"] };
  expect(assemble([piece("f", text, { id: "1" })], finish)).toEqual(expected);
});

test("reads llama-server's recorded call, whole and cut", async () => {
  const server = simulate();
  const { ask } = connect(server.url);
  for (const name of ["stream-tool-call", "stream-tool-call-cut"]) {
    server.next((_body, stream) => stream.raw(recorded(`llama-server/${name}.sse`)));
  }
  expect(await ask().result).toMatchObject({ finish: "stop", calls: [{ name: "get_weather" }] });
  const { finish, calls, brokenCalls } = await ask().result;
  expect([finish, calls, brokenCalls]).toEqual(["length", undefined, ["get_weather"]]);
});

test.each(["llama", "ollama", "openai", "deepseek"])(
  "M3 M4 %s: a tool loop only appends to its requests",
  async (kind) => {
    const server = simulate({ kind });
    const { ask } = connect(server.url);
    const wanted = ["Oslo", "茶山"].map((city) => ({ name: "weather", input: { city } }));
    server.next((_body, stream) => {
      stream.reasoning("plan");
      return { text: "Looking", calls: wanted };
    });
    const messages: object[] = [{ role: "user", content: "Rain?" }];
    const first = await ask("", { messages, tools: [WEATHER] }).result;
    expect(first).toMatchObject({ text: "Looking", finish: "stop", calls: wanted, reasoning: "plan", reasoned: true });
    messages.push({ role: "assistant", content: first.text, calls: first.calls, reasoning: first.reasoning });
    for (const { id, name } of first.calls) messages.push({ role: "tool", content: "No", callId: id, name });
    expect((await ask("", { messages, tools: [{ source: "builtin", ...WEATHER }] }).result).text).toBe("echo: Rain?");
    const [before, after] = server.requests.map(({ body }) => JSON.stringify(body));
    expect(after).toStartWith(before.slice(0, -"]}".length));
    expect(after.includes("plan")).toBe(kind === "deepseek");
  },
);

test("DeepSeek gets the reasoning key on a call that had no thoughts, also where only its refusal tells", async () => {
  for (const [provider, requests] of [
    ["deepseek", 2],
    ["vllm", 3],
  ] as const) {
    const server = simulate({ kind: "deepseek" });
    const { ask } = connect(server.url, { provider, thinking: true });
    for (const _ of [1, 2]) expect((await ask("", { messages: history(undefined) }).result).text).toBe("echo: Rain?");
    expect([server.requests.length, server.requests.at(-1).body.messages[1].reasoning_content]).toEqual([requests, ""]);
  }
});

test.each([
  [
    "llama",
    {
      content: [
        { type: "text", text: "See" },
        { type: "image_url", image_url: { url: IMAGE } },
      ],
    },
  ],
  ["ollama", { content: "See", images: ["aGk="] }],
])("%s gets an image in its own form", async (kind, message) => {
  const server = simulate({ kind, vision: true });
  expect((await connect(server.url).ask("", withImage).result).usage.promptTokens).toBe(301);
  expect(server.requests[0].body.messages as object[]).toEqual([{ role: "user", ...message }]);
});

test("endless arguments end at max_answer_characters, and earlier calls are kept", async () => {
  const server = simulate();
  server.next((_body, stream) => {
    stream.call("a", {});
    stream.call("b", { text: "x".repeat(200) });
  });
  const expected = { finish: "length", calls: [{ name: "a" }], brokenCalls: ["b"] };
  expect(await connect(server.url, { max_answer_characters: 100 }).ask().result).toMatchObject(expected);
  await until(() => server.requests[0].aborted);
});

test("M1 a piece of a call counts as a token", async () => {
  const server = simulate();
  server.next((_body, stream) => stream.raw(event({ tool_calls: [piece("f", "{")] })));
  const { ask, clock } = connect(server.url, { between_tokens_seconds: 5 });
  const call = ask();
  await until(() => clock.pending()[0] === 5000);
  await clock.advance(5000);
  expect((await call.result).message).toContain("between_tokens_seconds");
});

test.each([
  ["inline", event({ content: "<think>plan" }, "length"), true],
  [
    "in a count",
    `${event({}, "length")}data: {"usage":{"completion_tokens_details":{"reasoning_tokens":9}}}\n\n`,
    true,
  ],
  ["nowhere", event({ content: "<think>\n</think>" }, "length"), undefined],
])("M5 reasoning that shows %s is reported, but not kept without a call", async (_where, body, reasoned) => {
  const server = simulate();
  server.next((_body, stream) => stream.raw(`${body}data: [DONE]\n\n`));
  const { usage: _usage, ...completion } = await connect(server.url).ask().result;
  expect(completion).toEqual({ text: "", finish: "length", reasoned });
});

test.each(["llama", "ollama"])("M4 the strict %s simulator refuses damaged tool turns", async (kind) => {
  const { ask } = connect(simulate({ kind }).url);
  const [user, call, result] = history("");
  const reply = { role: "assistant", content: "Hi" };
  for (const messages of [
    [user, result],
    [user, call, user],
    [user, call, result, user],
    [user, reply],
  ]) {
    expect((await ask("", { messages }).result).message).toContain("chat template");
  }
});
