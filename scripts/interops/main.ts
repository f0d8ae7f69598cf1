// Runs the compiled executable against programs that others wrote.
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command, Option } from "commander";
import { buildTurnpike } from "../support/turnpike.ts";
import { install, Unavailable } from "./install.ts";
import { peers } from "./peers/index.ts";

const command = new Command("scripts/interop")
  .description("Runs Turnpike against real programs on loopback, which it installs with micromamba or bun.")
  .addArgument(new Argument("[name...]", "only these peers").choices(Object.keys(peers)))
  .addOption(
    new Option("--cache <folder>", "where the programs are installed")
      .env("TURNPIKE_INTEROP_CACHE")
      .default(join(homedir(), ".cache/turnpike-interop")),
  )
  .option("--only <text>", "only the checks whose titles hold this")
  .option("--executable <path>", "use this one, and build none")
  .parse();
const options = command.opts();
const executable = options.executable ? resolve(options.executable) : await buildTurnpike();
const tally = { passed: 0, failed: 0, skipped: 0 };
const skips = [];

const indent = (text) => text.replace(/^/gm, "       ");

async function runCheck(title, check, program) {
  await using stack = new AsyncDisposableStack();
  const outputs = [];
  function use(resource) {
    if (resource.logs) outputs.push(resource.logs);
    return stack.use(resource);
  }
  try {
    const note = await check({ executable, program, use });
    tally.passed++;
    console.log(`  ok   ${title}${note ? ` (${note})` : ""}`);
  } catch (error) {
    tally.failed++;
    console.log(`  FAIL ${title}\n${indent(error.stack ?? String(error))}`);
    for (const logs of outputs) for (const { message } of logs.slice(-10)) console.log(indent(`| ${message}`));
  }
}

for (const name of command.args.length > 0 ? command.args : Object.keys(peers)) {
  const { needs } = peers[name];
  const checks = Object.entries(peers[name].checks).filter(([title]) => title.includes(options.only ?? ""));
  if (checks.length === 0) continue;
  console.log(name);
  try {
    const program = needs && (await install(needs, resolve(options.cache)));
    for (const [title, check] of checks) await runCheck(title, check, program);
  } catch (error) {
    if (!(error instanceof Unavailable)) throw error;
    for (const [title] of checks) console.log(`  SKIP ${title}`);
    tally.skipped += checks.length;
    skips.push(`*** SKIPPED ${name}: ${error.message}`);
  }
}

if (Object.values(tally).every((count) => count === 0)) command.error(`No check's title holds "${options.only}".`);
console.log(["", ...skips, `${tally.passed} passed, ${tally.failed} failed, ${tally.skipped} skipped`].join("\n"));
process.exit(tally.failed > 0 ? 1 : 0);
