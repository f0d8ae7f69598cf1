import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parse } from "smol-toml";
import { rewrite } from "../../src/config/rewrite.ts";
import { editedConfigs } from "./commented.ts";

const read = (text) => parse(text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n"), { integersAsBigInt: "asNeeded" });

test("C3: any edit of any config says what was wanted, and keeps every other line and comment", () => {
  const property = fc.property(editedConfigs, (sample) => {
    const { text, newLine, before, wanted, change, lines, comments, lostComments } = sample;
    expect(read(text)).toEqual(before);
    const edited = rewrite(text, change);
    expect(read(edited)).toEqual(wanted);
    expect(edited.startsWith("\ufeff")).toBe(text.startsWith("\ufeff"));
    if (text.includes("\n")) expect(edited.replaceAll(newLine, "")).not.toMatch(/[\r\n]/);
    expect(comments.filter((comment) => edited.split(comment).length !== 2)).toEqual([]);
    // A new table or list can pass for the one that was removed.
    if (!sample.removesNested) expect(lostComments.filter((comment) => edited.includes(comment))).toEqual([]);
    if (sample.isReordered) return;
    const written = edited.replace(/^\ufeff/, "").split(/\r?\n/);
    let at = 0;
    for (const line of lines) {
      at = written.indexOf(line.text, at) + 1;
      expect(at, `${line.text}\nis missing from\n${edited}`).toBeGreaterThan(0);
    }
  });
  fc.assert(property, { seed: 3, numRuns: 1000 });
}, 30_000);

const IDS = 'ids = [ # all\n  # Family\n  "5001", # Ann\n  5004, # Dee\n\n  # Work\n  0x10 # Eve\n] # end\n';

test.each([
  ["the first id goes", ["5004", "16"], IDS.replace('  "5001", # Ann\n', "")],
  ["the last id goes", ["5001", "5004"], IDS.replace("  0x10 # Eve\n", "")],
  ["all go", [], "ids = [ # all\n  # Family\n\n  # Work\n] # end\n"],
  ["an id is replaced", ["7", "5004", "16"], IDS.replace('"5001", # Ann', '"7",')],
  ["an id is replaced under its heading", ["5001", "5004", "7"], IDS.replace("0x10 # Eve", '"7",')],
  ["an id comes first", ["7", "5001", "5004", "16"], IDS.replace("Family\n", 'Family\n  "7",\n')],
  ["an id comes last", ["5001", "5004", "16", "7"], IDS.replace("0x10 # Eve", '0x10, # Eve\n  "7",')],
  ["an id moves", ["16", "5001", "5004"], IDS.replace("  0x10 # Eve\n", "").replace("ly\n", "ly\n  0x10, # Eve\n")],
  ["numbers come back as text", ["5001", "5004", "16"], IDS],
])("in a list with comments, %s", (_, ids, expected) => {
  for (const ended of [(text) => text, (text) => text.replaceAll("\n", "\r\n")])
    expect(rewrite(ended(IDS), (document) => Object.assign(document, { ids }))).toBe(ended(expected));
});

test.each([
  ["# Why\na = 1 # one\n# Next\nb = 2\n", undefined, "# Why\n# Next\nb = 2\n"],
  ["a = [1, 2] # c", [1, 2, 3], "a = [1, 2, 3] # c"],
  ["a = [ 1, 2 ]", [2], "a = [ 2 ]"],
  ["a = [ 1, 2 ]", [0, 1], "a = [ 0, 1 ]"],
  ["a = [1]", [], "a = []"],
  ["a = []", [1, 2], "a = [1, 2]"],
  ["a = [\n  # Nobody yet\n]", [1], "a = [\n  # Nobody yet\n  1,\n]"],
  ["a = [\n  1, 2, # twins\n]", [2], "a = [\n  2, # twins\n]"],
  ["a = { b = 1, c = 2 }", { c: 2, d: 3 }, "a = { c = 2, d = 3 }"],
  ["a.b = 1\na.c = 2\nz = 0\n", { b: 1, d: 3 }, "a.b = 1\na.d = 3\nz = 0\n"],
  ["[a.b]\n", { b: {}, c: 1 }, "[a.b]\n\n[a]\nc = 1\n"],
  ["[[a]]\n[[a.b]]\n[[a]]\n", [{ b: [{}, { c: 1 }] }, {}], "[[a]]\n[[a.b]]\n\n[[a.b]]\nc = 1\n[[a]]\n"],
  ["[[a]] # x\nb = 1 # y\n", [{ b: 1, c: 2 }], "[[a]] # x\nb = 1 # y\nc = 2\n"],
  ["a = 'x'", "y\\", "a = 'y\\'"],
  ["a = 'x'", "it's", 'a = "it\'s"'],
  ['a = "x"', "One\nTwo", 'a = """\nOne\nTwo"""'],
  ['a = """\nOne\nTwo\n""" # c', 'One\n"Three"\n', 'a = """\nOne\n"Three"\n""" # c'],
  ['a = """\r\nOne\r\nTwo"""', "One\nThree", 'a = """\r\nOne\r\nThree"""'],
  ['a = """\nOne\nTwo"""', "Short", 'a = """\nShort"""'],
  ['a = """\n\\u00e9 \\\n  b\\nc\nTwo"""', "New\né b\nc\nTwo", 'a = """\nNew\n\\u00e9 \\\n  b\\nc\nTwo"""'],
  ["a = '''\n\\d\nTwo'''", "\\d\nThree", "a = '''\n\\d\nThree'''"],
])("%j with a = %j", (text, a, expected) => {
  expect(rewrite(text, (document) => Object.assign(document, { a }))).toBe(expected);
});

test("of two equal links, the one that was removed goes", () => {
  const text = "[[links]] # first\na = 1\n[[links]] # second\na = 1\n";
  expect(rewrite(text, ({ links }) => links.shift())).toBe("[[links]] # second\na = 1\n");
});

test.each([[null], ["\ud800"], [[undefined]]])("%j, which TOML cannot hold, is refused", (a) => {
  expect(() => rewrite("a = 1\n", (document) => Object.assign(document, { a }))).toThrow("by hand");
});
