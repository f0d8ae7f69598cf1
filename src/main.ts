#!/usr/bin/env bun
import { definitions } from "../adapters/index.ts";
import { isAgents } from "./cli/define.ts";
import { plainRun } from "./cli/plain-run.ts";
import type { Start } from "./cli/run.ts";
import { systemClock } from "./runtime/clock.ts";
import { OperatorError } from "./runtime/errors.ts";

// Whatever Turnpike creates is private to its user.
process.umask(0o077);

const start: Start = async (options) => {
  const { startApp } = await import("./app.ts");
  const color = process.env.NO_COLOR === undefined && Bun.enableANSIColors;
  const output = { write: (line: string) => console.log(line.trimEnd()), color };
  return startApp({ ...options, definitions, env: process.env, clock: systemClock, output });
};

try {
  const serving = isAgents() ? undefined : plainRun(process.argv.slice(2), process.env);
  if (serving) await (await import("./cli/run.ts")).run(serving, start);
  else await (await import("./cli/program.ts")).defineProgram(start, definitions).parseAsync();
} catch (error) {
  if (!(error instanceof OperatorError)) throw error;
  console.error(error.message);
  process.exit(1);
}
