import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { pages, partsOf, root } from "./pages.ts";

const parts = new Map(pages.entries().map(([path, text]) => [path, partsOf(text)]));

/** As GitHub makes it. */
const anchorOf = (heading) =>
  heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");

const relativeLinks = (path) => parts.get(path).links.filter((link) => !/^[a-z]+:/.test(link));

function isBroken(path, link) {
  const [file, anchor] = decodeURI(link).split("#");
  const target = file ? join(dirname(path), file) : path;
  if (anchor === undefined) return !existsSync(join(root, target));
  return !parts.get(target)?.headings.some((heading) => anchorOf(heading) === anchor);
}

test.each([
  ["security.md#the-first-admin", false],
  ["#mcpname", false],
  ["images/overview.png", false],
  ["security.md#the-last-admin", true],
  ["#the-first-admin", true],
  ["README.md", true],
])("from docs/configuration.md, whether %s is broken is %p", (link, broken) => {
  expect(isBroken("docs/configuration.md", link)).toBe(broken);
});

test("every relative link leads to a file, and to a heading of it", () => {
  const broken = pages.keys().flatMap((path) =>
    relativeLinks(path)
      .filter((link) => isBroken(path, link))
      .map((link) => `${path}: ${link}`),
  );
  expect([...broken]).toEqual([]);
});

test.each(["README.md", "README.zh-CN.md"])("%s links to every other page", (readme) => {
  const linked = relativeLinks(readme).map((link) => link.split("#")[0]);
  expect([...pages.keys()].filter((path) => path !== readme && !linked.includes(path))).toEqual([]);
});

test("the two READMEs give the same commands and settings", () => {
  const [english, chinese] = ["README.md", "README.zh-CN.md"].map((path) =>
    parts.get(path).blocks.map(({ code }) => code.replace(/ +# .*/g, "")),
  );
  expect(english.length).toBeGreaterThan(0);
  expect(chinese).toEqual(english);
});
