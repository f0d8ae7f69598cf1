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

// $0 is the group and $1 the folder. A line on standard input says that the group is gone; its end, that Turnpike is.
// Field 22 of stat is a process's start, in hundredths of a second: only those as young as the group are looked at.
const GUARD = `
folder=$1
born() { read -r stat <"$1/stat" && set -- \${stat##*) } && start=\${20}; }
strays() {
  [ "$folder" ] && born /proc/$$ || return 0
  since=$((start - 100))
  for process in /proc/[0-9]*; do born "$process" && [ "$start" -ge "$since" ] && echo "$process/environ"; done |
    xargs grep -lF -e "$folder" | cut -d/ -f3
}
if read -r _; then kill -s KILL $(strays)
else kill -s TERM -- "-$0" $(strays); sleep 1; kill -s KILL -- "-$0" $(strays); [ -z "$folder" ] || rm -rf -- "$folder"
fi`;

/**
 * Ends a process group if Turnpike is killed, and so cannot do it itself: a shell waits on a pipe that only Turnpike
 * holds open. The returned function dismisses it. Either way it also ends the descendants that have left both the group
 * and the tree, as background commands do: they are known by the `folder` that their inherited environment names.
 */
export function guardGroup(group: number, folder = ""): () => Promise<unknown> {
  try {
    const guard = Bun.spawn(["/bin/sh", "-c", GUARD, String(group), folder], {
      env: { PATH: process.env.PATH },
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    const dismiss = async (): Promise<unknown> => Promise.all([guard.stdin.write("\n"), guard.stdin.end()]);
    return () => Promise.allSettled([dismiss(), guard.exited]);
  } catch {
    // Without a shell, the program is left to notice that its input has ended.
    return async () => {};
  }
}
