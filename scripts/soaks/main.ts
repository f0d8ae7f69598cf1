// Runs the compiled executable for a long time under faults, and checks that nothing is lost and nothing grows.
import { randomInt } from "node:crypto";
import { resolve } from "node:path";
import { Command } from "commander";
import { wholeNumber } from "../support/seeds.ts";
import { buildTurnpike } from "../support/turnpike.ts";
import { fullDisk } from "./full-disk.ts";
import { soak } from "./run.ts";

const MOST_SHOWN = 50;

const options = new Command("scripts/soak")
  .description("Talks to Turnpike on every platform through reloads, outages and kills. All peers are simulated.")
  .option("--seed <number>", "fixes the messages and the faults (default: a new one)", wholeNumber)
  .option("--turns <count>", "how many in all", wholeNumber, 100_000)
  .option("--cap <MiB>", "the resident memory at which the process is ended, and the run fails", wholeNumber, 256)
  .option("--full-disk", "a short run in place of that, on a small tmpfs that is filled up")
  .option("--executable <path>", "use this one, and build none")
  .parse()
  .opts();
const { seed = randomInt(1e9), turns, cap } = options;

console.log(
  `Seed ${seed}, ${options.fullDisk ? "on a disk that fills" : `${turns} turns, at most ${cap} MiB resident`}`,
);
const executable = options.executable ? resolve(options.executable) : await buildTurnpike();
const run = options.fullDisk ? fullDisk : soak;
const { tallies, violations } = await run({ executable, seed, turns, capMiB: cap, onProgress: console.log });

for (const [title, tally] of Object.entries(tallies)) {
  console.log(`\n${title}`);
  for (const [name, value] of Object.entries(tally)) console.log(`  ${name}: ${value}`);
}
for (const violation of violations.slice(0, MOST_SHOWN)) console.log(`! ${violation}`);
if (violations.length > MOST_SHOWN) console.log(`! and ${violations.length - MOST_SHOWN} more`);
const size = options.fullDisk ? "--full-disk" : `--turns ${turns}`;
console.log(violations.length > 0 ? `\nFAIL. Again: scripts/soak --seed ${seed} ${size}` : "\nok");
process.exit(violations.length > 0 ? 1 : 0);
