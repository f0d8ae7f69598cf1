import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { Answer } from "../../../src/agents/models/answer.ts";

function read(pieces, { finish = "stop", ...options } = {}) {
  const deltas = [];
  const onText = (delta) => deltas.push(delta);
  const answer = new Answer({ maxCharacters: 1000, startsInThought: false, onText, ...options });
  for (const piece of pieces) answer.content(piece);
  return { ...answer.end(finish), deltas };
}

test.each([
  ["<think>plan</think>Hi", "Hi"],
  ["\n <think>\nplan `x\n</think>\n\nHi there\n", "Hi there\n"],
  ["<think>plan</think> <think>more</think>Hi", "Hi"],
  ["<think>plan</think></think>Hi", "Hi"],
  ["<think>plan, never closed", ""],
  ["Hi\n<think>plan, never closed", "Hi\n"],
  ["Hi <think>plan</think>there", "Hi there"],
  ["The <think> tag starts it", "The <think> tag starts it"],
  ["Use `<think>` and `</think>`", "Use `<think>` and `</think>`"],
  ["```\n<think>x</think>\n```", "```\n<think>x</think>\n```"],
  ["a < b <thing> 茶🚲 <thi", "a < b <thing> 茶🚲 <thi"],
  ["plan</think>\nHi", "Hi", { startsInThought: true }],
  ["<think>plan, never closed", "", { startsInThought: true }],
  ["plan, out of room", "", { startsInThought: true, finish: "length" }],
  [" No thought this time", "No thought this time", { startsInThought: true }],
])("S4 S5 %j shows %j however it is cut", (reply, shown, options = {}) => {
  fc.assert(
    fc.property(fc.array(fc.nat(reply.length), { maxLength: 40, size: "max" }), (cuts) => {
      const ends = [0, ...cuts.sort((a, b) => a - b), reply.length];
      const pieces = ends.slice(1).map((end, index) => reply.slice(ends[index], end));
      const { text, deltas } = read(pieces, options);
      expect([text, deltas.join("")]).toEqual([shown, shown]);
      expect(deltas.every((delta) => delta !== "" && delta.isWellFormed())).toBe(true);
    }),
    { seed: 4, numRuns: 60 },
  );
});

test("S4 an unannounced closing tag takes the thoughts out of the final text", () => {
  expect(read(["plan", "</th", "ink> Hi"]).text).toBe("Hi");
  expect(read(["plan</think>Hi"]).deltas).toEqual(["Hi"]);
});

test("S5 the limit falls between characters", () => {
  expect(read(["abc🚲d"], { maxCharacters: 4 })).toEqual({ text: "abc", finish: "length", deltas: ["abc"] });
  expect(read(["ab🚲"], { maxCharacters: 4 })).toMatchObject({ text: "ab🚲", finish: "stop" });
});
