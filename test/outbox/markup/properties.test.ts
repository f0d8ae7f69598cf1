import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { markdownDialect } from "../../../src/contract/index.ts";
import { measure, renderMarkdown, splitPlain } from "../../../src/outbox/markup/render.ts";
import { parseTags, tagDialect } from "./tags.ts";

const RUNS = { seed: 2, numRuns: 400 };
const UNLIMITED = { size: 1e6, unit: "utf16", countsMarkup: true };
const GRAPHEMES = ["a", "Z", "茶", "。", ".", " ", "\n", "😀", "👨‍👩‍👧", "🇨🇳", "👍🏽", "e\u0301", "각", "\u1100\u1161"];
const SYNTAX = [
  ..."*_~`<>&|#[]\\\t",
  ...["**", "~~", "\n\n", "\n- ", "\n  - ", "\n2. ", "\n> ", "\n# ", "\n```js\n", "\n```\n", "\n    ", "\r\n"],
  ...["[l](http://u)", "](http://v)", "![i](x:y)", "\n|a|b|\n|-|-|\n", "**b c**", "*i j*", "`k l`", "\0", "\ud83d"],
];
const textFrom = (pieces) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 120, size: "max" }).map((chosen) => chosen.join(""));
const sources = textFrom([...GRAPHEMES, ...SYNTAX, "some words here "]);
const limits = (unit, min) =>
  fc.record({
    size: fc.integer({ min, max: min + 100 }),
    unit: fc.constant(unit),
    countsMarkup: fc.boolean(),
    styles: fc.constantFrom(undefined, 6, 10),
  });
const styledCharacters = (parts) =>
  parts.flatMap((part) => parseTags(part.markup).styled.map(({ character, tags }) => tags + character));
const visible = (text) => text.replace(/\s/g, "").replaceAll("•", "-");

for (const unit of ["utf16", "codepoints", "bytes"]) {
  test(`S2: in ${unit}, every part is valid, visible and within any limit`, () => {
    fc.assert(
      fc.property(sources, limits(unit, 6), (source, limit) => {
        const parts = renderMarkdown(source, tagDialect, limit);
        expect(parts.length > 0).toBe(source.trim() !== "");
        for (const { markup, plain } of parts) {
          const { text, styles } = parseTags(markup);
          expect(text.trim()).not.toBe("");
          expect(styles).toBeLessThanOrEqual(limit.styles ?? styles);
          if (limit.countsMarkup) expect(measure(markup, unit)).toBeLessThanOrEqual(limit.size);
          expect(measure(plain, unit)).toBeLessThanOrEqual(limit.size);
          expect((markup + plain).isWellFormed()).toBe(true);
          expect(markup + plain).not.toMatch(/[\0\ufdd0-\ufdef]/);
        }
      }),
      RUNS,
    );
  });

  test(`S2: in ${unit}, splitting loses, repeats and restyles nothing`, () => {
    fc.assert(
      fc.property(sources, limits(unit, 160), (source, limit) => {
        const long = `${source}\n\n${source}`;
        const whole = renderMarkdown(long, tagDialect, UNLIMITED);
        const parts = renderMarkdown(long, tagDialect, limit);
        // A link whose address is too long for the limit is rightly written another way.
        fc.pre(!/<a "[^"]{24}/.test(whole[0]?.markup ?? ""));
        expect(styledCharacters(parts).map(visible)).toEqual(styledCharacters(whole).map(visible));
      }),
      RUNS,
    );
  });

  test(`S5: in ${unit}, plain text is cut only between graphemes`, () => {
    const graphemesOf = (text) => [...new Intl.Segmenter().segment(text)].map((found) => found.segment).filter(visible);
    fc.assert(
      fc.property(textFrom(GRAPHEMES), limits(unit, 18), (text, limit) => {
        const parts = splitPlain(text, limit);
        expect(parts.flatMap(graphemesOf)).toEqual(graphemesOf(text));
        for (const part of parts) expect(measure(part, unit)).toBeLessThanOrEqual(limit.size);
      }),
      RUNS,
    );
  });
}

test("no letter of the source is lost", () => {
  const teas = (text) => text.split("茶").length;
  // The words after a fence name the language and are not content.
  const withoutFenceWords = sources.filter((source) => !/(```|~~~)[^\n]*茶/.test(source));
  fc.assert(
    fc.property(withoutFenceWords, (source) => {
      expect(teas(renderMarkdown(source, tagDialect, UNLIMITED)[0]?.plain ?? "")).toBe(teas(source));
    }),
    RUNS,
  );
});

test("S2: emphasis written as Markdown is still emphasis after a split", () => {
  const words = fc.array(fc.constantFrom("one", "two words", "**bold and more**", "*a b c*", "~~x y~~", "**p `q` r**"));
  fc.assert(
    fc.property(words, fc.integer({ min: 12, max: 40 }), (chosen, size) => {
      const source = chosen.join(" ");
      const reread = renderMarkdown(source, markdownDialect, { ...UNLIMITED, size }).flatMap((part) =>
        renderMarkdown(part.markup, tagDialect, UNLIMITED),
      );
      expect(styledCharacters(reread)).toEqual(styledCharacters(renderMarkdown(source, tagDialect, UNLIMITED)));
    }),
    RUNS,
  );
});
