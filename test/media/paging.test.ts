import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { pageOf } from "../../src/media/paging.ts";

async function allPages(text, size) {
  const file = new Blob([text]);
  const { pages } = await pageOf(file, 1, size);
  return Promise.all(Array.from({ length: pages }, async (_, index) => (await pageOf(file, index + 1, size)).text));
}

test("S5: pages fit their size, are never empty, and together are the text", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "茶", "🍵", "\n", "\ufeff"), minLength: 1, size: "medium" });
  const property = fc.asyncProperty(text, fc.integer({ min: 8, max: 80 }), async (text, size) => {
    const pages = await allPages(text, size);
    expect(pages.join("")).toBe(text);
    expect(pages.filter((page) => !page || Buffer.byteLength(page) > size)).toEqual([]);
    expect(pages.length === 1).toBe(Buffer.byteLength(text) <= size);
  });
  await fc.assert(property, { seed: 3, numRuns: 300 });
});

test("short lines stay whole", async () => {
  const pages = await allPages("茶,12,green\n".repeat(100), 200);
  expect(new Set(pages.map((page) => page.at(-1)))).toEqual(new Set(["\n"]));
});

test.each([0, 2, 1.5])("page %d of one has no text", async (page) => {
  expect(await pageOf(new Blob(["hi"]), page, 100)).toEqual({ text: "", page, pages: 1 });
});
