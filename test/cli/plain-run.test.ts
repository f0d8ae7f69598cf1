import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { CONFIG_VARIABLE, plainRun } from "../../src/cli/plain-run.ts";
import { defineProgram } from "../../src/cli/program.ts";

/** What the full parser would serve with. */
function parsed(args) {
  const program = defineProgram(undefined, []).exitOverride();
  const run = program.commands.find((command) => command.name() === "run").exitOverride();
  let options: unknown;
  run.action(() => {
    options = { json: false, debug: false, ...run.optsWithGlobals(), words: run.args };
  });
  program.parse(args, { from: "user" });
  return options;
}

test("the usual ways to serve need no parser", () => {
  expect(plainRun([], {})).toEqual({ config: "config.toml", json: false, debug: false });
  expect(plainRun(["run", "--json"], { [CONFIG_VARIABLE]: "a" })).toEqual({ config: "a", json: true, debug: false });
  for (const args of [
    ["--config", "b", "run", "--debug"],
    ["run", "--debug", "-c", "b"],
  ])
    expect(plainRun(args, { [CONFIG_VARIABLE]: "a" })).toEqual({ config: "b", json: false, debug: true });
});

test("whatever is read without the parser is read as the parser would", () => {
  const word = fc.constantFrom("run", "--json", "--debug", "-c", "--config", "a.toml", "", "--", "--help", "status");
  fc.assert(
    fc.property(fc.array(word, { maxLength: 5 }), (args) => {
      const options = plainRun(args, process.env);
      if (options) expect(parsed(args)).toEqual({ ...options, words: [] });
    }),
    { seed: 1, numRuns: 1000 },
  );
});
