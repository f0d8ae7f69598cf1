import { afterEach, expect, test } from "bun:test";
import { settle, until } from "../../support/clock.ts";
import { cleanUp, connect, event, recorded, simulate } from "./support.ts";

afterEach(cleanUp);

const replay = (body) => (_request, stream) => {
  stream.raw(body);
  stream.cut();
};
const usage = (promptTokens, cachedTokens, completionTokens) => ({ promptTokens, cachedTokens, completionTokens });

test.each([
  ["llama-server/stream-text.sse", { text: "Rusty comets admire 🚲!", finish: "stop", usage: usage(21, 0, 6) }],
  ["llama-server/stream-no-usage.sse", { usage: { promptTokens: 21, completionTokens: 6 } }],
  ["llama-server/stream-reasoning.sse", { text: "Amber walruses admire 🚲!" }],
  ["llama-server/stream-inline-think.sse", { text: "Amber walruses admire 🚲!" }],
  ["llama-server/plain.json", { text: "Rusty comets admire 🚲!", usage: usage(21, 20, 6) }],
  ["llama-server/context-full-while-generating.json", { finish: "length" }],
  ["ollama/native-stream.ndjson", { text: "Rusty comets juggle bridges!", usage: usage(5057, 0, 6) }],
])("reads the recorded %s, also with CRLF and blank lines ahead", async (name, expected) => {
  const server = simulate({ kind: name.startsWith("ollama") ? "ollama" : "llama" });
  const { ask } = connect(server.url);
  for (const body of [recorded(name), `\n\n${recorded(name).replaceAll("\n", "\r\n").trimEnd()}`]) {
    server.next(replay(body));
    expect(await ask().result).toMatchObject(expected);
  }
});

test.each(["llama", "ollama"])("S5 %s: bytes cut inside a character arrive whole", async (kind) => {
  const server = simulate({ kind });
  const held = server.hold();
  const call = connect(server.url).ask();
  const stream = await held;
  const line = (content) => (kind === "llama" ? event({ content }) : `${JSON.stringify({ message: { content } })}\n`);
  const bytes = Buffer.from(line("绿") + line("茶"));
  const cut = bytes.indexOf("茶") + 1;
  stream.raw(bytes.subarray(0, cut));
  await until(() => call.deltas.length === 1);
  stream.raw(bytes.subarray(cut));
  stream.text("\ud83d");
  stream.text("\udeb2");
  stream.finish();
  await call.result;
  expect(call.deltas).toEqual(["绿", "茶", "🚲"]);
});

test.each([
  ["llama", "auto"],
  ["ollama", "auto"],
  ["ollama", "openai"],
])("S4 %s as %s: a reasoning field is never shown", async (kind, provider) => {
  const server = simulate({ kind });
  server.respond((_body, stream) => {
    stream.reasoning("plan");
    return "\nHi";
  });
  const call = connect(server.url, { provider }).ask();
  expect((await call.result).text).toBe("Hi");
  expect(call.deltas).toEqual(["Hi"]);
});

test("S4 once a reply had only a closing tag, later ones are held back until theirs", async () => {
  const server = simulate();
  const { ask } = connect(server.url);
  async function shown(...pieces) {
    server.next((_body, stream) => {
      for (const piece of pieces) stream.text(piece);
      stream.finish();
    });
    const call = ask();
    await call.result;
    return call.deltas;
  }
  await shown("plan", "</think>", "Hi");
  expect(await shown("plan", "</think>", "Hi", "!")).toEqual(["Hi", "!"]);
  expect(await shown("No", " tag")).toEqual(["No tag"]);
  expect(await shown("No", " tag")).toEqual(["No", " tag"]);
});

test.each([
  ["ends with no marker", event({ content: "The answer is" }), "broke off"],
  ["has a damaged event", `${event({ content: "The" })}data: {"cho\n\n${event({}, "stop")}`, "broke off"],
  ["finishes with an error", `${event({ content: "The" }, null)}${event({}, "error")}data: [DONE]\n\n`, "broke off"],
  ["reports an error midway", recorded("llama-server/stream-error-midway.sse"), "Context size has been exceeded"],
])("S6 a stream that %s is cut, and is not asked again", async (_what, body, words) => {
  const server = simulate();
  server.respond(replay(body));
  expect(await connect(server.url).ask().result).toMatchObject({
    kind: "cut",
    message: expect.stringContaining(words),
  });
  expect(server.requests).toHaveLength(1);
});

test.each(["llama", "ollama"])("S6 %s: a connection that breaks after text is cut", async (kind) => {
  const server = simulate({ kind });
  server.respond((_body, stream) => stream.text("The answer is"));
  const call = connect(server.url).ask();
  await until(() => call.deltas.length);
  await server.down();
  expect((await call.result).kind).toBe("cut");
});

test("S6 a stream cut before any text is asked again, once", async () => {
  const server = simulate();
  const { ask } = connect(server.url);
  server.next(replay(event({ reasoning: "plan" })));
  expect((await ask().result).text).toBe("echo: hi");
  server.respond((_body, stream) => stream.cut());
  expect((await ask().result).kind).toBe("cut");
  expect(server.requests).toHaveLength(4);
});

test("[DONE] ends an answer although the connection stays open", async () => {
  const server = simulate();
  server.next((_body, stream) => stream.raw(`${event({ content: "Hi" })}data: [DONE]\n\n`));
  expect(await connect(server.url).ask().result).toMatchObject({ text: "Hi", finish: "stop" });
});

test("a finished answer waits only briefly for its token counts", async () => {
  const server = simulate();
  server.next((_body, stream) => stream.raw(event({ content: "Hi" }, "stop")));
  const { ask, clock } = connect(server.url);
  const call = ask();
  await until(() => call.deltas.length);
  await clock.advance(2000);
  expect(await call.result).toMatchObject({ text: "Hi", finish: "stop" });
});

test.each([
  ["text", "x".repeat(10)],
  ["reasoning", ""],
])("endless %s ends at max_answer_characters", async (method, text) => {
  const server = simulate();
  server.next((_body, stream) => stream[method]("x".repeat(11)));
  expect(await connect(server.url, { max_answer_characters: 10 }).ask().result).toMatchObject({
    text,
    finish: "length",
  });
  await until(() => server.requests[0].aborted);
});

test.each([
  ["llama", "data: "],
  ["llama", "{"],
  ["ollama", "{"],
])("%s: an endless line after %j is refused", async (kind, start) => {
  const server = simulate({ kind });
  server.next((_body, stream) => stream.raw(start + "x".repeat(100_000)));
  expect((await connect(server.url, { max_answer_characters: 10 }).ask().result).kind).toBe("rejected");
  await until(() => server.requests[0].aborted);
});

test("M1 four silent minutes and then five of slow tokens work on the defaults, with few timers", async () => {
  const server = simulate();
  const { ask, clock } = connect(server.url);
  const held = server.hold();
  const call = ask();
  const stream = await held;
  const { after } = clock;
  let timers = 0;
  clock.after = (...timer) => {
    timers++;
    return after(...timer);
  };
  await clock.advance(240_000);
  for (let sent = 1; sent <= 30; sent++) {
    stream.text("x");
    await until(() => call.deltas.length === sent);
    await clock.advance(10_000);
  }
  stream.finish();
  expect((await call.result).text).toHaveLength(30);
  expect(server.requests).toHaveLength(1);
  expect(timers).toBeLessThan(5);
  expect(clock.pending()).toEqual([]);
});

test.each([
  ["silence", () => {}, "first_token_seconds", 60_000],
  [
    "keep-alives",
    (stream) => stream.raw(`: keep-alive\n\n${event({ role: "assistant" })}`),
    "first_token_seconds",
    60_000,
  ],
  ["reasoning", (stream) => stream.reasoning("plan"), "between_tokens_seconds", 5000],
  ["text", (stream) => stream.text("Hi"), "between_tokens_seconds", 5000],
])("M1 a stall after %s hangs up, names its setting and is not retried", async (_what, begin, setting, ms) => {
  const server = simulate();
  const { ask, clock } = connect(server.url, { first_token_seconds: 60, between_tokens_seconds: 5 });
  const held = server.hold();
  const call = ask();
  begin(await held);
  await settle();
  await until(() => clock.pending()[0] === ms);
  await clock.advance(ms - 1);
  expect(call.done).toBe(false);
  await clock.advance(1);
  expect(await call.result).toMatchObject({ kind: "timeout", message: expect.stringContaining(`local.${setting}`) });
  await until(() => server.requests[0].aborted);
  expect(server.requests).toHaveLength(1);
});

test.each(["before", "after"])("D10 the signal hangs up %s the first token", async (when) => {
  const server = simulate();
  const held = server.hold();
  const call = connect(server.url).ask();
  const stream = await held;
  if (when === "after") {
    stream.text("Hi");
    await until(() => call.deltas.length);
  }
  call.stop.abort("stopped");
  expect(await call.result).toBe("stopped");
  await until(() => stream.signal.aborted);
});

test("an error in onText is the caller's own, and hangs up", async () => {
  const server = simulate();
  server.next((_body, stream) => stream.text("Hi"));
  const error = new Error("mine");
  const onText = () => {
    throw error;
  };
  expect(await connect(server.url).ask("hi", { onText }).result).toBe(error);
  await until(() => server.requests[0].aborted);
});
