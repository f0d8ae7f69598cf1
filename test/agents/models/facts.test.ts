import { afterEach, expect, test } from "bun:test";
import { defaultBaseUrl, presetKind } from "../../../src/agents/models/presets.ts";
import { asRemote, cleanUp, connect, event, serve, simulate, WEATHER, withImage } from "./support.ts";

afterEach(cleanUp);

const withTools = { tools: [WEATHER] };

test.each([
  ["llama", "auto"],
  ["ollama", "auto"],
  ["ollama", "openai"],
])("M6 %s as %s tells what it can do, and is sent nothing that it would drop", async (kind, provider) => {
  const able = connect(simulate({ kind, vision: true }).url, { provider });
  expect([await able.facts(), able.warnings]).toMatchObject([{ vision: true, tools: true }, []]);

  const server = simulate({ kind, tools: false });
  const { facts, ask, models, warnings } = connect(server.url, { provider });
  expect(await facts()).toEqual({ contextTokens: 4096, vision: false, tools: false });
  expect(models.status()).toMatchObject([{ ...(await facts()), slots: 1 }]);
  expect([(await ask("hi", withTools).result).kind, (await ask("", withImage).result).kind]).toEqual([
    "no-tools",
    "image",
  ]);
  expect([server.requests, warnings]).toEqual([[], [expect.stringContaining("models.local.tools")]]);
  const overridden = connect(server.url, { provider, vision: true, tools: true });
  expect(await overridden.facts()).toMatchObject({ vision: true, tools: true });
});

test.each([
  ["ollama", withTools, "no-tools", "tools"],
  ["openai", withTools, "no-tools", "tools"],
  ["llama", withImage, "image", "vision"],
  ["openai", withImage, "image", "vision"],
  ["deepseek", withImage, "image", "vision"],
])(
  "M6 %s: a refusal is remembered even against the setting, and warned of once",
  async (kind, fields, failure, ability) => {
    const server = simulate({ kind, tools: false, tells: false });
    expect((await connect(server.url).facts())[ability]).toBeUndefined();
    const { facts, ask, warnings, models } = connect(server.url, { [ability]: true });
    for (const _ of [1, 2]) expect((await ask("hi", fields).result).kind).toBe(failure);
    expect([(await facts())[ability], warnings.length, server.requests.length]).toEqual([false, 1, 1]);
    expect(models.status()[0].lastFault).toBeUndefined();
  },
);

test("one bad image does not rule out the next, and no image is blamed where there is none", async () => {
  const server = simulate({ vision: true });
  server.respond((_body, stream) => stream.fail(500, { error: { message: "Failed to load image or audio file" } }));
  const { ask, facts } = connect(server.url);
  expect([(await ask("", withImage).result).kind, (await ask().result).kind]).toEqual(["image", "rejected"]);
  expect((await facts()).vision).toBe(true);
});

test("LM Studio tells what its model can do", async () => {
  const loaded_instances = [{ id: "m", config: { context_length: 8000, parallel: 4 } }];
  const model = { key: "m", capabilities: { vision: true, trained_for_tool_use: false }, loaded_instances };
  const { url } = serve({ "/api/v1/models": { models: [{ key: "other" }, model] } });
  const { facts } = connect(url, { provider: "lm-studio", model: "m", concurrency: 2 });
  expect(await facts()).toEqual({ contextTokens: 4000, vision: true, tools: false });
});

test.each([
  [{ slots: 4, contextTokens: 8192 }, false, 1, 1, 8192],
  [{ slots: 4, contextTokens: 8192 }, false, 2, 2, 4096],
  [{ slots: 4, contextTokens: 8192 }, false, 8, 8, 2048],
  [{ slots: 2, contextTokens: 8192 }, false, 2, 2, 8192],
  [{ slots: 2, contextTokens: 8192 }, true, undefined, 2, 8192],
  [{ slots: 2, contextTokens: 8192 }, true, 8, 8, 8192],
  [{ slots: 4, contextTokens: 32_768 }, true, undefined, 4, 8192],
  [{ slots: 4, contextTokens: 4096 }, true, undefined, 1, 4096],
])(
  "M8 %j, remote %p, with concurrency %p runs %d at once in %d tokens each",
  async (options, remote, concurrency, slots, size) => {
    const server = simulate(options);
    const { context, models } = connect(
      remote ? asRemote(server) : server.url,
      concurrency ? { concurrency } : { concurrency: 8, concurrencyIsDefault: true },
    );
    expect([await context(), models.status()[0].slots]).toEqual([size, slots]);
  },
);

test("onStart is called when the request has its slot, and only once", async () => {
  const server = simulate();
  const { ask } = connect(server.url);
  const held = server.hold();
  server.next((_body, stream) => stream.cut());
  const started = [];
  const calls = ["a", "b"].map((name) => ask(name, { onStart: () => started.push(name) }));
  const stream = await held;
  expect(started).toEqual(["a"]);
  stream.finish();
  await calls[1].result;
  expect([started, server.requests.length]).toEqual([["a", "b"], 3]);
});

test("a provider gives an address, and OpenAI's ways apply only at OpenAI's", () => {
  expect([defaultBaseUrl("auto"), defaultBaseUrl("ollama")]).toEqual([undefined, "http://127.0.0.1:11434"]);
  for (const provider of ["openai", "deepseek"] as const) {
    expect(presetKind("auto", new URL(defaultBaseUrl(provider)))).toBe(provider);
  }
  expect(presetKind("openai", new URL("https://api.openai.co/v1"))).toBeUndefined();
});

test.each([
  ["llama.cpp", { chat_template_kwargs: { enable_thinking: false }, max_tokens: 50 }, 4096],
  ["vllm", { chat_template_kwargs: { enable_thinking: false }, max_tokens: 50 }, 8192],
  ["lm-studio", { reasoning_effort: "none", max_tokens: 50 }, 4096],
  ["deepseek", { thinking: { type: "disabled" }, max_tokens: 50 }, 128_000],
  ["ollama", { think: false, truncate: false, shift: false, options: { num_predict: 50 } }, 4096],
  ["openai", { max_tokens: 50 }, 4096],
])(
  "provider %s spells a short request without thoughts as %j, although no probe answers",
  async (provider, fields, size) => {
    const bodies = [];
    const chat = (reply) => async (request) => {
      bodies.push(await request.json());
      return new Response(reply);
    };
    const server = serve({ "/v1/chat/completions": chat(event({}, "stop")), "/api/chat": chat('{"done":true}') });
    const { ask, context } = connect(server.url, {
      provider,
      model: "m",
      thinking: true,
      extra_body: { max_tokens: 50 },
    });
    await ask("hi", { noThinking: true, maxTokens: 70, tools: [] }).result;
    const { model: _model, messages: _messages, stream: _stream, stream_options: _options, ...rest } = bodies[0];
    expect([rest, await context(), server.paths.includes("/api/version")]).toEqual([fields, size, false]);
  },
);

test("noThinking wins over a switch in extra_body", async () => {
  const server = simulate();
  const extra_body = { chat_template_kwargs: { enable_thinking: true, a: 1 } };
  await connect(server.url, { extra_body }).ask("hi", { noThinking: true }).result;
  expect(server.requests[0].body.chat_template_kwargs).toEqual({ enable_thinking: false, a: 1 });
});

test("a refused switch is dropped and a refused limit renamed, from then on", async () => {
  const server = simulate({ kind: "openai" });
  const message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
  server.respond((body, stream) => (body.max_tokens ? stream.fail(400, { error: { message } }) : "Hi"));
  const { ask } = connect(server.url, { provider: "lm-studio" });
  for (const _ of [1, 2]) expect((await ask("hi", { maxTokens: 9 }).result).text).toBe("Hi");
  expect(server.requests.map(({ body }) => body.max_completion_tokens)).toEqual([undefined, undefined, 9, 9]);
});

/** What reaches the draft of a reply that is sent in these pieces. */
function drafts(routes, settings) {
  let pieces = [];
  const chat = (piece, end) => () => new Response(pieces.map(piece).join("") + end);
  const { url } = serve({
    ...routes,
    "/v1/chat/completions": chat((content) => event({ content }), event({}, "stop")),
    "/api/chat": chat((content) => `${JSON.stringify({ message: { content } })}\n`, '{"done":true}'),
  });
  const { ask } = connect(url, settings);
  return async (next, fields = {}) => {
    pieces = next;
    const call = ask("hi", fields);
    await call.result;
    return call.deltas;
  };
}
const ollama = { provider: "ollama", model: "m" };

test.each([
  [{ model: "DeepSeek-R1-Distill-Qwen-7B" }, {}],
  [{ model: "qwq:32b" }, {}],
  [{ model: "Qwen3-4B-Thinking-2507" }, {}],
  [ollama, { "/api/show": { template: "<think>{{ .Thinking }}</think> assistant <think>" } }],
  [ollama, { "/api/show": { capabilities: ["thinking"] } }],
  [{}, { "/props": { default_generation_settings: {}, chat_template: "{{ '<think>' }}" } }],
])("S4 with %j and %j the first reply is held back, and a wrong guess is dropped", async (settings, routes) => {
  expect(await drafts(routes, settings)(["plan", "</think>", "Hi"])).toEqual(["Hi"]);
  const shown = drafts(routes, settings);
  await shown([]);
  expect([await shown(["No", " tag"]), await shown(["No", " tag"])]).toEqual([["No tag"], ["No", " tag"]]);
});

test.each([
  [{ model: "qwen3-non-thinking" }, {}],
  [ollama, { "/api/show": { capabilities: ["thinking"], template: "assistant <think></think>" } }],
  [
    { model: "qwq" },
    { "/props": { default_generation_settings: {}, chat_template: "<think>" }, "/apply-template": { prompt: "a" } },
  ],
])("S4 with %j and %j the first reply streams", async (settings, routes) => {
  expect(await drafts(routes, settings)(["No", " tag"])).toEqual(["No", " tag"]);
});

test("S4 a template that opens the tag only when thinking holds back only those replies", async () => {
  const render = async (request) =>
    Response.json({ prompt: (await request.json()).chat_template_kwargs.enable_thinking ? "<think>" : "" });
  const routes = { "/props": { default_generation_settings: {}, chat_template: "<think>" }, "/apply-template": render };
  const shown = drafts(routes, { thinking: true });
  expect(await shown(["plan", "</think>", "Hi"])).toEqual(["Hi"]);
  expect(await shown(["No", " tag"], { noThinking: true })).toEqual(["No", " tag"]);
});
