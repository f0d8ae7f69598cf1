// Measures the compiled executable against its budgets. docs/performance.md gives the method.
import { readdirSync, statfsSync } from "node:fs";
import { cpus, loadavg, machine, tmpdir, totalmem } from "node:os";
import { basename, join, resolve } from "node:path";
import { Argument, Command } from "commander";
import { killTree, treeOf } from "../support/processes.ts";
import { buildTurnpike } from "../support/turnpike.ts";
import { type Cell, judge, type Line, table } from "./report.ts";
import { type Scenario, Skipped } from "./scenario.ts";
import { Stage } from "./stage.ts";
import { floor } from "./subjects/floor.ts";
import { hasOnlyLoopback, openClaw } from "./subjects/openclaw.ts";
import type { Subject } from "./subjects/subject.ts";
import { turnpike } from "./subjects/turnpike.ts";

const TMPFS = 0x01021994;

async function loadScenarios() {
  const folder = join(import.meta.dir, "scenarios");
  const load = async (file) => ({ name: basename(file, ".ts"), ...(await import(join(folder, file))).default });
  const scenarios: (Scenario & { name: string })[] = await Promise.all(readdirSync(folder).map(load));
  return scenarios.sort((a, b) => a.position - b.position);
}

/** Becomes the same command in a network namespace that has only loopback. */
function restartIsolated() {
  const unshare = Bun.which("unshare");
  if (!unshare || !Bun.which("ip")) program.error("--openclaw needs unshare (util-linux) and ip (iproute2).");
  const flags = process.getuid() === 0 ? "-n" : "-rn";
  process.execve(unshare, [unshare, flags, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...process.argv]);
}

/** Returns the cell for each of the scenario's rows. */
async function measure(scenario, subject: Subject, remarks: Map<string, string>): Promise<(row: string) => Cell> {
  console.error(`${scenario.name}: ${subject.name}`);
  await using stages = new AsyncDisposableStack();
  try {
    const figures = await scenario.measure({
      executable,
      brief: Boolean(options.quick || subject.slow),
      remark: (row, words) => void remarks.set(row, words),
      stage: (wanted) => stages.use(new Stage(subject, wanted)),
    });
    const missing = Object.keys(scenario.rows).find((row) => !Number.isFinite(figures[row]));
    if (missing) throw new Error(`no figure for ${missing}`);
    return (row) => figures[row];
  } catch (error) {
    const cell = error instanceof Skipped ? "skipped" : "failed";
    console.error(`${cell.toUpperCase()}: ${scenario.name} for ${subject.name}: ${error.message}`);
    return () => cell;
  }
}

const scenarios = await loadScenarios();
const program = new Command("scripts/bench")
  .description("Measures the compiled executable beside a bare Bun loop. Exits 1 if a budget is missed or a run fails.")
  .addArgument(new Argument("[scenario...]", "all by default").choices(scenarios.map(({ name }) => name)))
  .option("--quick", "take fewer samples and wait less")
  .option("--json", "print JSON")
  .option("--executable <path>", "use this one, and build none")
  .option("--openclaw <dir>", "also measure the OpenClaw that is installed there")
  .parse();
const options = program.opts();
if (options.openclaw && !hasOnlyLoopback()) restartIsolated();

if (statfsSync(tmpdir()).type === TMPFS)
  console.error(`WARNING: ${tmpdir()} is memory, where a sync costs nothing. Set TMPDIR to a folder on a disk.`);
// A subject may start processes outside its own process group.
process.prependListener("exit", () => treeOf(process.pid).slice(1).forEach(killTree));

const peers = options.openclaw
  ? [await openClaw(resolve(options.openclaw)).catch(({ message }) => program.error(message))]
  : [];
const executable = options.executable ? resolve(options.executable) : await buildTurnpike();
const own = turnpike(executable);
const subjects = [own, await floor(), ...peers];
const conditions = {
  date: Temporal.Now.plainDateISO().toString(),
  machine: `${cpus().length} cores of ${cpus()[0].model.trim()} (${machine()}), ${Math.round(totalmem() / 2 ** 30)} GiB`,
  bun: Bun.version,
  loadAtStart: Number(loadavg()[0].toFixed(1)),
  command: ["scripts/bench", ...program.args, options.quick && "--quick", options.openclaw && "--openclaw DIR"]
    .filter(Boolean)
    .join(" "),
};

const lines: Line[] = [];
for (const scenario of scenarios) {
  if (program.args.length > 0 && !program.args.includes(scenario.name)) continue;
  const columns = [];
  const remarks = new Map();
  for (const subject of scenario.turnpikeOnly ? [own] : subjects)
    columns.push([subject.name, await measure(scenario, subject, remarks)]);
  for (const [key, row] of Object.entries(scenario.rows)) {
    const figures = Object.fromEntries(columns.map(([subject, cellOf]) => [subject, cellOf(key)]));
    const verdict = judge(row, figures[own.name]);
    lines.push({ id: `${scenario.name}.${key}`, ...row, remark: remarks.get(key), figures, verdict });
  }
}

if (options.json) console.log(JSON.stringify({ ...conditions, rows: lines }, null, 2));
else {
  const { command, date, machine, bun, loadAtStart } = conditions;
  const names = subjects.map(({ name }) => name);
  console.log(`\`${command}\` on ${date}: ${machine}, Bun ${bun}, load ${loadAtStart} at the start.\n`);
  console.log(table(names, lines));
}
const wanting = lines.some(({ verdict, figures }) => verdict === "MISSED" || Object.values(figures).includes("failed"));
process.exit(wanting ? 1 : 0);
