import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { Answer } from "../../src/agents/models/answer.ts";
import { Exchange } from "../../src/agents/models/exchange.ts";
import { Endpoint } from "../../src/agents/models/http.ts";
import { ModelError } from "../../src/agents/models/model.ts";
import { ollamaWire } from "../../src/agents/models/ollama.ts";
import { openAiWire } from "../../src/agents/models/openai.ts";
import { modelConfig, recorded } from "../agents/models/support.ts";
import { fakeClock } from "../support/clock.ts";
import { mutated, runs } from "./mutations.ts";

const SSE = ["text", "reasoning", "inline-think", "tool-call", "tool-call-cut", "error-midway"];
const WIRES = [
  ["OpenAI", openAiWire, SSE.map((name) => `llama-server/stream-${name}.sse`), (json) => `data: ${json}\n\n`],
  ["Ollama", ollamaWire, ["ollama/native-stream.ndjson"], (json) => `${json}\n`],
];
const config = modelConfig("local", { base_url: "http://127.0.0.1:1/v1" });

/** What comes of a response that arrives in pieces of `sizes`: the completion, or the kind of failure. */
async function outcomeOf(wire, bytes, sizes = [bytes.length]) {
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieces.at(-1).length)
    pieces.push(bytes.subarray(at, at + sizes[pieces.length % sizes.length]));
  const clock = fakeClock();
  const endpoint = new Endpoint(config, clock);
  endpoint.fetch = async () => new Response(ReadableStream.from(pieces));
  const answer = new Answer({ maxCharacters: 10_000, startsInThought: false, onText() {} });
  const outcome = await new Exchange(endpoint, wire, answer).run("", {}, new AbortController().signal).then(
    (completion) => ({ ...completion, calls: completion.calls?.map(({ name, input }) => ({ name, input })) }),
    (error) => (error instanceof ModelError ? { failure: error.kind } : Promise.reject(error)),
  );
  expect(clock.pending()).toEqual([]);
  return outcome;
}

describe.each(WIRES)("%s", (_, wire, files, spell) => {
  const streams = files.map((file) =>
    recorded(file)
      .match(/\{.*\}/g)
      .map(JSON.parse),
  );
  const sizes = fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 1 });
  const encode = (events) =>
    Buffer.from(
      [events]
        .flat()
        .map((event) => spell(JSON.stringify(event)))
        .join(""),
    );

  test("S5: damaged events give an answer or a named failure, and the same however the bytes are cut", () =>
    fc.assert(
      fc.asyncProperty(mutated(streams).map(encode), sizes, async (bytes, sizes) => {
        const outcome = await outcomeOf(wire, bytes);
        expect(outcome.failure ?? outcome.text).toBeString();
        expect(await outcomeOf(wire, bytes, sizes)).toEqual(outcome);
      }),
      runs(100),
    ));

  test("S6: a stream that ends early is a failure, or has the whole answer", () =>
    fc.assert(
      fc.asyncProperty(fc.constantFrom(...streams.map(encode)), fc.nat(), async (bytes, at) => {
        const { failure, text, calls } = await outcomeOf(wire, bytes.subarray(0, at % bytes.length));
        if (!failure) expect(await outcomeOf(wire, bytes)).toMatchObject({ text, calls });
      }),
      runs(100),
    ));
});
