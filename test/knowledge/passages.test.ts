import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { PASSAGE_BYTES, Splitter } from "../../src/knowledge/passages.ts";

function split(layout, ...pieces) {
  const splitter = new Splitter(layout);
  return [...pieces.flatMap((piece) => splitter.add(piece)), ...splitter.end()];
}
const rows = (row) => Array.from({ length: 200 }, (_, index) => row(index)).join("\n");

test("no passage is too long or cut inside a character, and no letter is lost", () => {
  const unit = fc.constantFrom(
    "a",
    "word ",
    "End. ",
    "假期",
    "。",
    "𠮷",
    "\n",
    "\n\n",
    "\n# h ",
    "\n| x | y ",
    ",",
    " ",
  );
  const run = fc.tuple(unit, fc.constantFrom(1, 1, 1, 30, 400)).map(([text, times]) => text.repeat(times));
  const layout = fc.constantFrom("plain", "markdown", "pages", "csv");
  const letters = (text) => text.replace(/\P{L}/gu, "");
  fc.assert(
    fc.property(layout, fc.array(run, { maxLength: 20, size: "max" }), (layout, pieces) => {
      const texts = split(layout, ...pieces).map(({ text }) => text);
      expect(texts.filter((text) => Buffer.byteLength(text) > PASSAGE_BYTES || !text.isWellFormed())).toEqual([]);
      const [whole, kept] = [letters(pieces.join("")), letters(texts.join(""))];
      if (layout === "plain") return void expect(kept).toBe(whole);
      let found = 0;
      for (let at = 0; at < kept.length; at++) if (kept[at] === whole[found]) found++;
      expect(found).toBe(whole.length);
    }),
    { seed: 6, numRuns: 150 },
  );
});

test.each([
  ["The gate opens at nine. ", /^The gate.*nine\.$/],
  ["大门九点开，五点关。", /^大门.*关。$/],
])("one endless line is cut between sentences: %s", (sentence, whole) => {
  const passages = split("plain", sentence.repeat(200));
  expect(passages.length).toBeGreaterThan(4);
  for (const { text } of passages) expect(text).toMatch(whole);
});

test("a passage names its heading, and a comment in code is none", () => {
  expect(split("markdown", "# Guide\n\n## Leave\nAsk first.\n## Setup\n```\n# install\n```\n")).toEqual([
    { place: "Leave", text: "# Guide\n\n## Leave\nAsk first." },
    { place: "Setup", text: "## Setup\n```\n# install\n```" },
  ]);
});

test.each([
  ["commas", "csv", "", "item,price,stock", (n) => `bolt ${n},2.50,7`],
  ["a title above it", "csv", 'sep=;\n"Prices; all; 2027";;\n;;\n', "item;price;stock", (n) => `bolt ${n};2,50;7`],
  ["a sheet", "markdown", "| row | A | B |\n| 1 | Prices |  |\n", "| 2 | item | price |", (n) => `| ${n} | bolt | 2 |`],
])("each passage of a table has its header and whole rows: %s", (_, layout, above, header, row) => {
  const [first, ...later] = split(layout, `${above}${header}\n${rows(row)}`).map(({ text }) => text.split("\n"));
  expect(later.length).toBeGreaterThan(2);
  for (const lines of later) expect(lines[0]).toBe(header);
  const body = [first, ...later].flatMap((lines) => lines.slice(lines.indexOf(header) + 1));
  expect(body.join("\n")).toBe(rows(row));
});
