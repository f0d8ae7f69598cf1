import { type FSWatcher, lstatSync, readlinkSync, statSync, watch } from "node:fs";
import { basename, dirname, isAbsolute, join, parse, resolve, sep } from "node:path";
import type { Clock } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { readText } from "./files.ts";

const FIRST_LOOK_MS = 50;
const STEADY_MS = 200;
const AFTER_RELOAD_MS = SECOND;
const POLL_MS = 5 * SECOND;
const MOST_SYMLINKS = 40;

/** What each file holds; null if it cannot be read. */
type Contents = Map<string, string | null>;

/**
 * Calls `onChange` once the files' content has changed and then held still. The first path is the config, and
 * `loadedText` is what the caller read from it. Events only say when to look: the content decides.
 */
export function watchConfig(
  paths: () => string[],
  clock: Clock,
  onChange: () => void,
  loadedText?: string,
): () => void {
  const watchers = new Watchers(() => {
    if (!lookingSoon) lookIn(FIRST_LOOK_MS);
  });
  let lookingSoon = false;
  let cancel = (): void => {};
  let unsteady: Contents | undefined;
  let known = observe();

  function observe(): Contents {
    const files = paths();
    // Watching starts before reading, so that no change falls between the two.
    watchers.follow(files);
    return new Map(files.map((file) => [file, attempt(() => readText(file)) ?? null]));
  }

  function lookIn(ms: number): void {
    cancel();
    lookingSoon = ms <= STEADY_MS;
    cancel = clock.after(ms, look);
  }

  function look(): void {
    const now = observe();
    const changed = differs(known, now);
    const steady = changed && Bun.deepEquals(unsteady, now);
    unsteady = changed && !steady ? now : undefined;
    if (!unsteady) known = now;
    // A reload may name other files, which are then watched without waiting for the poll.
    lookIn(unsteady ? STEADY_MS : steady ? AFTER_RELOAD_MS : POLL_MS);
    if (steady) onChange();
  }

  const [config] = known.keys();
  const stale = config !== undefined && loadedText !== undefined && known.get(config) !== loadedText;
  if (stale) known.set(config, loadedText);
  lookIn(stale ? FIRST_LOOK_MS : POLL_MS);
  return () => {
    cancel();
    watchers.close();
  };
}

function differs(known: Contents, now: Contents): boolean {
  const [config = ""] = now.keys();
  const changedAt = (file: string): number => attempt(() => statSync(file).ctimeMs) ?? 0;
  // A file that is new to us was read by the reload that named it, unless it was written after the config was.
  return now
    .entries()
    .some(([file, text]) => (known.has(file) ? known.get(file) !== text : changedAt(file) > changedAt(config)));
}

/** Watches each folder in which a change could alter what the files hold, and the files themselves. */
class Watchers {
  readonly #onEvent: () => void;
  #open: FSWatcher[] = [];
  #followed = "";

  constructor(onEvent: () => void) {
    this.#onEvent = onEvent;
  }

  follow(files: string[]): void {
    const entries = files.flatMap(entriesLeadingTo);
    const folders = Map.groupBy(entries, (entry) => dirname(entry));
    // A watch stays with the file or folder that it began on, whatever later takes that name.
    const identities = [...entries, ...folders.keys()].map((path) => [path, attempt(() => lstatSync(path).ino)]);
    const followed = JSON.stringify(identities);
    if (followed === this.#followed) return;
    this.close();
    this.#followed = followed;
    for (const [folder, inside] of folders) {
      const names = new Set(inside.map((entry) => basename(entry)));
      // A rename may be reported under its old name. Writes to other files, such as a database, are not worth a look.
      this.#watch(folder, (event, name) => event === "rename" || !name || names.has(name));
    }
    // The folder hears nothing when a file that is mounted into it is written from outside.
    for (const file of files) this.#watch(file, () => true);
  }

  close(): void {
    for (const watcher of this.#open.splice(0)) watcher.close();
  }

  #watch(path: string, matters: (event: string, name: string | null) => boolean): void {
    const watcher = attempt(() =>
      watch(path, { persistent: false }, (event, name) => {
        if (this.#open.length > 0 && matters(event, name)) this.#onEvent();
      }),
    );
    watcher?.on("error", () => {
      this.#followed = "";
    });
    if (watcher) this.#open.push(watcher);
  }
}

/** Each symlink on the way to a file, and then the file, or the first part of its path that is missing. */
function entriesLeadingTo(file: string): string[] {
  const entries: string[] = [];
  const steps = resolve(file).split(sep);
  let at = parse(resolve(file)).root;
  steps.shift();
  for (let step = steps.shift(); step !== undefined && entries.length < MOST_SYMLINKS; step = steps.shift()) {
    const entry = join(at, step);
    const stats = attempt(() => lstatSync(entry));
    const target = stats?.isSymbolicLink() ? attempt(() => readlinkSync(entry)) : undefined;
    if (target === undefined) {
      at = entry;
      if (!stats) break;
    } else {
      entries.push(entry);
      const { root } = parse(target);
      if (isAbsolute(target)) at = root;
      steps.unshift(...target.slice(root.length).split(sep));
    }
  }
  return [...entries, at];
}

/** Files come and go while they are saved, and a watch may be refused. The poll makes up for both. */
function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
