// Makes the plain `bun test` fast on Linux. Elsewhere it changes nothing.
import { existsSync, readFileSync, statfsSync } from "node:fs";

const IN_MEMORY = "/dev/shm";
// A container's is often 64 MiB, which the tests of attachments would fill.
const ROOM_BYTES = 2 * 2 ** 30;

/** Every world creates a database and syncs it, which takes half of its time on a disk. */
function keepTemporaryFilesInMemory() {
  const mount = readFileSync("/proc/mounts", "utf8")
    .split("\n")
    .findLast((line) => line.includes(` ${IN_MEMORY} tmpfs rw`));
  if (!mount || mount.includes("noexec")) return;
  const { bavail, bsize } = statfsSync(IN_MEMORY);
  if (bavail * bsize >= ROOM_BYTES) process.env.TMPDIR = IN_MEMORY;
}

/**
 * Starts the same command again in this process, with what bunfig.toml has no keys for:
 * - Bun collects garbage whenever a server starts to listen, as thousands do here, unless its collection timer is off.
 * - A run that names no files spreads them over the cores.
 */
function restartTuned() {
  // `process.argv` has only the first test file.
  const [name, ...words] = readFileSync("/proc/self/cmdline", "utf8").split("\0").slice(0, -1);
  const [command, ...options] = words;
  const spreads = command === "test" && options.every((word) => /^-(?!.*(parallel|isolate|inspect|prof))/.test(word));
  const tuned = spreads ? [command, "--parallel", "--no-isolate", ...options] : words;
  process.execve(process.execPath, [name, ...tuned], { ...process.env, BUN_GC_TIMER_DISABLE: "1" });
}

if (existsSync("/proc/self/cmdline")) {
  if (!process.env.TMPDIR) keepTemporaryFilesInMemory();
  if (!process.env.BUN_GC_TIMER_DISABLE && !process.env.BUN_TEST_WORKER_ID) restartTuned();
}
