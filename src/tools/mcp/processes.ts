import { readdirSync, readFileSync } from "node:fs";

/** Sends a signal to processes, or to groups by their negated id. Any of them may have ended already. */
export function signalAll(ids: Iterable<number>, signal: NodeJS.Signals): void {
  for (const id of ids) {
    try {
      process.kill(id, signal);
    } catch {
      // It has ended, or is no longer ours to end.
    }
  }
}

/** Finds also those that have left their parent's process group, as browsers do. Empty where there is no /proc. */
export function descendantsOf(pid: number): number[] {
  const found = new Set([pid]);
  for (const parent of found) for (const child of childrenOf(parent)) found.add(child);
  return [...found].slice(1);
}

function childrenOf(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      (readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").match(/\d+/g) ?? []).map(Number),
    );
  } catch {
    return [];
  }
}

/**
 * Ends a process group if Turnpike is killed, and so cannot do it itself: a shell waits on a pipe that only Turnpike
 * holds open. The returned function dismisses it.
 */
export function guardGroup(group: number): () => Promise<unknown> {
  try {
    const script = 'read -r _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';
    const guard = Bun.spawn(["/bin/sh", "-c", script, String(group)], {
      env: { PATH: process.env.PATH },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    return async () => {
      guard.kill("SIGKILL");
      await guard.exited;
      await guard.stdin.end();
    };
  } catch {
    // Without a shell, the server is left to notice that its input has ended.
    return async () => {};
  }
}
