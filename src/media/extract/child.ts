import { readdirSync, writeFileSync, writeSync } from "node:fs";
import { constants, setPriority } from "node:os";
import { type Job, nothing, type Report } from "./job.ts";
import { read } from "./read.ts";

const WATCH_MS = 5;

// Plain JavaScript in a string, because a worker's file would have to be a second entry point of the executable.
const WATCHDOG = `
onmessage = ({ data: { parent, limit, verdict } }) => {
  const { writeSync } = process.getBuiltinModule("node:fs");
  const pause = new Int32Array(new SharedArrayBuffer(4));
  postMessage("watching");
  try {
    while (process.ppid === parent && process.memoryUsage.rss() <= limit) Atomics.wait(pause, 0, 0, ${WATCH_MS});
    writeSync(1, verdict);
  } finally {
    process.kill(process.pid, "SIGKILL");
  }
};`;

/** The hidden `extract` command: one job from standard input, and reports on standard output. */
export async function extract(): Promise<never> {
  const job: Job & { parent: number } = await Bun.stdin.json();
  giveWay();
  await watch(job.parent, job.limits.extract_memory_bytes);
  const report = (what: Report): void => void writeSync(1, line(what));
  report(await read(job, report));
  process.exit();
}

function line(report: Report): string {
  return `${JSON.stringify(report)}\n`;
}

/** The server comes first, for the processor and when the machine runs out of memory. */
function giveWay(): void {
  try {
    // Linux keeps a priority for each thread, and those that decode images have already started.
    const linux = process.platform === "linux";
    for (const id of linux ? readdirSync("/proc/self/task") : [process.pid]) {
      setPriority(Number(id), constants.priority.PRIORITY_BELOW_NORMAL);
    }
    if (linux) writeFileSync("/proc/self/oom_score_adj", "1000");
  } catch {
    // A sandbox may forbid either, and the limits hold without them.
  }
}

/** Kills this process once it is too large or an orphan. It has its own thread, so no busy parser can stall it. */
function watch(parent: number, limit: number): Promise<unknown> {
  const verdict = line({
    reading: nothing("too-complex", `reading needed more than media.extract_memory_bytes (${limit})`),
  });
  return new Promise((resolve, reject) => {
    const worker = new Worker(URL.createObjectURL(new Blob([WATCHDOG])), { smol: true });
    worker.onmessage = resolve;
    worker.onerror = reject;
    worker.postMessage({ parent, limit, verdict });
  });
}

// From source it is started by itself, which is faster than through the command line.
if (import.meta.main) await extract();
