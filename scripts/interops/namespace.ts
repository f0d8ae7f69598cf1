// Network namespaces that have only loopback, for programs that cannot be trusted to stay there.
import { readdirSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../support/children.ts";
import { isRunning } from "../support/processes.ts";
import { printFailure } from "./check.ts";
import { Unavailable } from "./install.ts";

/** An exit code that no crash gives. The check has printed its own failure. */
export const CHECK_FAILED = 10;

/** Gives the words that run the command after them in a new namespace. */
export async function findIsolation() {
  // Debian keeps ip off an ordinary user's PATH.
  const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;
  const [unshare, ip] = ["unshare", "ip"].map((name) => Bun.which(name, { PATH }));
  if (!unshare || !ip)
    throw new Unavailable("A network namespace needs Linux, unshare (util-linux) and ip (iproute2).");
  const rights = process.getuid() === 0 ? [] : ["--map-root-user"];
  const isolation = [unshare, ...rights, "--net", "sh", "-c", '"$0" link set lo up && exec "$@"', ip];
  const { code, stderr } = await runToEnd([...isolation, "true"]);
  if (code !== 0) throw new Unavailable(`No network namespace can be made here: ${stderr.trim()}`);
  return isolation;
}

/** Like `runCheck`, in a process and a namespace of its own, which its simulators and all that it starts share. */
export async function runIsolated(isolation, peer, title, given) {
  const script = [process.execPath, "--no-orphans", join(import.meta.dir, "isolated.ts")];
  const child = Bun.spawn([...isolation, ...script, JSON.stringify({ peer, title, given })], {
    env: { PATH: process.env.PATH, TMPDIR: process.env.TMPDIR },
    stdio: ["ignore", "inherit", "inherit"],
  });
  const code = await child.exited;
  if (code !== 0 && code !== CHECK_FAILED) printFailure(title, `Its process ended with ${code}.`);
  return code === 0;
}

function namespaceOf(pid) {
  try {
    return readlinkSync(`/proc/${pid}/ns/net`);
  } catch {
    // It has ended, or is another user's.
    return undefined;
  }
}

/** All that an isolated check has started and that still runs, however it has left its parent, group or environment. */
export function othersInNamespace() {
  const own = namespaceOf(process.pid);
  const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
  return pids.filter((pid) => pid !== process.pid && namespaceOf(pid) === own && isRunning(pid));
}
