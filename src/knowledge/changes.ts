import { type BigIntStats, type FSWatcher, watch } from "node:fs";
import { basename, dirname } from "node:path";
import type { Clock } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { identityOf, isHidden, layoutOf } from "./survey.ts";

const QUIET_MS = SECOND;
const LONGEST_WAIT_MS = 10 * SECOND;

type Matters = (event: string, name: string) => boolean;

/**
 * Says when a folder is worth another look: once writing to it has paused. Each subfolder has a watch of its own,
 * since a recursive one would also cover what is hidden, and a database that is written at every turn.
 */
export class Changes {
  #watchers = new Map<string, FSWatcher>();
  #earlier = new Map<string, FSWatcher>();
  #firstAt: number | undefined;
  #cancel = (): void => {};

  constructor(
    private readonly folder: string,
    private readonly clock: Clock,
    private readonly onChange: () => void,
  ) {}

  /** Afterwards, only the folders that `walk` entered are watched. */
  async during<T>(walk: (entering: (path: string, stats: BigIntStats) => void) => Promise<T>): Promise<T> {
    [this.#earlier, this.#watchers] = [this.#watchers, new Map()];
    // The folder may be made later, or be a link that is pointed elsewhere.
    this.#watch("parent", dirname(this.folder), (_, name) => name === basename(this.folder));
    try {
      return await walk((path, stats) =>
        // A watch stays with the folder that it began on, and a new folder may get the inode of a removed one.
        this.#watch(
          `${identityOf(stats)}:${stats.ctimeNs}`,
          path,
          (event, name) => !isHidden(name) && (event === "rename" || layoutOf(name) !== undefined),
        ),
      );
    } finally {
      for (const watcher of this.#earlier.values()) watcher.close();
      this.#earlier.clear();
    }
  }

  close(): void {
    this.#cancel();
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
  }

  #watch(key: string, path: string, matters: Matters): void {
    try {
      const watcher =
        this.#earlier.get(key) ??
        watch(path, { persistent: false }, (event, name) => {
          if (this.#watchers.size > 0 && (!name || matters(event, name))) this.#heard();
        }).on("error", () => this.#watchers.delete(key));
      this.#earlier.delete(key);
      this.#watchers.set(key, watcher);
    } catch {
      // The system may have no watches left. The regular rescan makes up for it.
    }
  }

  #heard(): void {
    const now = this.clock.now();
    this.#firstAt ??= now;
    this.#cancel();
    this.#cancel = this.clock.after(Math.min(QUIET_MS, Math.max(0, this.#firstAt + LONGEST_WAIT_MS - now)), () => {
      this.#firstAt = undefined;
      this.onChange();
    });
  }
}
