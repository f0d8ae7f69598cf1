import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { familyNames, familyOf } from "../../src/commands/table.ts";
import { en } from "../../src/web/words/en.ts";
import { pages, partsOf, root } from "./pages.ts";

const page = pages.get("docs/commands.md");
const section = (title) => page.split(/^## /m).find((text) => text.startsWith(`${title}\n`));
const spansIn = (text) => partsOf(text).spans;

/** The cells of each row, from the tables that begin with this heading. */
const rowsIn = (title, heading) =>
  section(title)
    .split("\n\n")
    .filter((block) => block.startsWith(`| ${heading} |`))
    .flatMap((table) => table.split("\n").slice(2))
    .map((row) => row.split(/(?<!\\)\|/).slice(1, -1));

/** `/auth grant\|deny CODE` stands for `/auth grant` and `/auth deny`. */
const namesIn = (rows) =>
  rows
    .flatMap(([first]) => spansIn(first))
    .flatMap((span) => {
      const [, head, last] = /^((?:\/?[a-z]+ )*)(\/?[a-z\\|]+)/.exec(span);
      return last.split("\\|").map((word) => head + word);
    });

const commands = [];
for (const family of familyNames)
  for (const [verb, command] of Object.entries(await familyOf(family)))
    commands.push({ words: [family, verb].filter(Boolean), ...command });

test("the chat's commands are those listed", () => {
  const typeable = commands.filter(({ typedOnly }) => !typedOnly).map(({ words }) => `/${words.join(" ")}`);
  expect(namesIn(rowsIn("In chat", "Command")).sort()).toEqual(typeable.sort());
});

test("each typed command is listed with its input, its rights and whether it may wait", () => {
  const listed = rowsIn("Typed commands", "Name").flatMap(([names, input, only, waits]) =>
    spansIn(names).map((name) => [
      name,
      {
        keys: spansIn(input).sort(),
        adminOnly: only.trim() === "Admins",
        personOnly: only.includes("Person"),
        mayWait: waits.trim() !== "",
      },
    ]),
  );
  const real = commands.map(({ words, input, adminOnly = false, personOnly = false }) => {
    const { properties = {}, required = [] } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
    const keys = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    return [["channel", ...words].join("."), { keys: keys.sort(), adminOnly, personOnly }];
  });
  expect(listed.map(([name]) => name).sort()).toEqual(real.map(([name]) => name).sort());
  expect(Object.fromEntries(listed)).toMatchObject(Object.fromEntries(real));
  // Memory's commands all have `confirm`, so only this direction can be read from the table.
  for (const { words, confirm } of commands) {
    const { mayWait } = Object.fromEntries(listed)[["channel", ...words].join(".")];
    if (words[0] !== "memory" || mayWait) expect([words, mayWait]).toEqual([words, confirm !== undefined]);
  }
});

test("the command line's commands are those listed, and each option is on some page", async () => {
  const printer = join(import.meta.dir, "print-commands.ts");
  const real = await Bun.$`${process.execPath} --preload ${printer} src/main.ts --help`.cwd(root).json();
  const hidden = ["extract", "mcp"];
  expect([...namesIn(rowsIn("On the command line", "`turnpike`")), ...hidden].sort()).toEqual(
    real.map(({ name }) => name).sort(),
  );
  const mentioned = new Set([...pages.values()].join().match(/--[a-z][a-z-]*/g));
  const unmentioned = ({ name, options }) =>
    options.filter((option) => !mentioned.has(option)).map((option) => `${name} ${option}`);
  expect(real.flatMap(unmentioned)).toEqual([]);
});

test("every verdict and reason is explained", () => {
  const explained = spansIn(section("Verdicts in the trace"));
  const codes = Object.keys({ ...en.verdicts, ...en.reasons });
  expect(codes).toContain("duplicate");
  expect(codes.filter((code) => !explained.includes(code))).toEqual([]);
});

test("each of Turnpike's variables that a page names is one that the code has", () => {
  const variablesIn = (texts) => new Set([...texts].join().match(/\bTURNPIKE_[A-Z_]+/g));
  const sources = new Bun.Glob("{src,scripts}/**/*.ts").scanSync({ cwd: root, absolute: true });
  const real = variablesIn([...sources].map((path) => readFileSync(path, "utf8")));
  expect(real).toContain("TURNPIKE_CONFIG");
  expect([...variablesIn(pages.values()).difference(real)]).toEqual([]);
});
