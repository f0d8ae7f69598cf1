import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { lastBlockBreak } from "../../../src/outbox/markup/blocks.ts";
import { renderMarkdown } from "../../../src/outbox/markup/render.ts";
import { parseTags, tagDialect } from "./tags.ts";

// "¦" marks the expected break.
test.each([
  "¦one\ntwo\n",
  "one\n\ntwo\n\n¦thr",
  "one\r\n\r\n¦",
  "one\n\n¦```\na\n\nb\n\n",
  "¦````\n```\n\na",
  "¦~~~\n```\n\na",
  "```\na\n\nb\n```\n\n¦",
  "```a``` b\n\n¦c",
  "¦- a\n\n",
  "¦- a\nlazy\n\n  b",
  "¦1. a\n   ```\n   b\n\n   c",
  "- a\n\n  b\n\n¦c",
  "1. a\n\n¦2. b",
  "¦1. a\n\n1",
  "¦1. a\n\n1. b",
  "¦    code\n\n    more",
])("the last break of %j", (marked) => {
  expect(lastBlockBreak(marked.replace("¦", ""), 0)).toBe(marked.indexOf("¦"));
});

test("a search goes on from an earlier break", () => {
  expect([lastBlockBreak("a\n\nb", 3), lastBlockBreak("a\n\nb\n\nc", 3)]).toEqual([3, 6]);
});

test("text cut while it streams renders as it would whole", () => {
  const lines = ["", "", "", "a", "**b", "c**", "- d", "  e", "  - f", "1. g", "2. h", "    i", "> j", "# k", "---"];
  const fences = ["```", "```js", "  ```", "~~~", "- ```"];
  const dialect = { ...tagDialect, listMarker: (marker) => marker };
  // A first word keeps an empty fence from being all that a piece holds, which would be shown as text.
  const rendered = (source) =>
    renderMarkdown(`z\n\n${source}`, dialect, { size: 1e6, unit: "utf16", countsMarkup: true }).flatMap((part) =>
      parseTags(part.markup).styled.slice(1),
    );
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...lines, ...fences), { maxLength: 20, size: "max" }), (chosen) => {
      const source = chosen.join("\n");
      const pieces = [];
      let from = 0;
      for (let arrived = 1; arrived <= source.length; arrived++) {
        const cut = lastBlockBreak(source.slice(0, arrived), from);
        if (cut > from) pieces.push(source.slice(from, cut));
        from = cut;
      }
      expect([...pieces, source.slice(from)].flatMap(rendered)).toEqual(rendered(source));
    }),
    { seed: 2, numRuns: 500 },
  );
});
