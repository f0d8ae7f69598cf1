import type { BigIntStats } from "node:fs";
import { lstat, readdir, realpath, stat } from "node:fs/promises";
import { extname, join } from "node:path";
import { codeOf } from "../runtime/errors.ts";
import { isWithin } from "../runtime/paths.ts";
import type { Layout } from "./passages.ts";

const LAYOUTS = new Map<string, Layout>([
  [".txt", "plain"],
  [".md", "markdown"],
  [".markdown", "markdown"],
  [".csv", "csv"],
  [".tsv", "csv"],
  [".pdf", "pages"],
  [".docx", "markdown"],
  [".xlsx", "markdown"],
  [".xls", "markdown"],
]);

export interface Bounds {
  maxFiles: number;
  /** Turnpike's data folder, its config and the files that hold its secrets. */
  own: string[];
}

export interface File {
  /** Within the folder, with forward slashes. */
  path: string;
  /** Absolute, and through no link. */
  realPath: string;
  stats: BigIntStats;
}

export interface Survey {
  files: File[];
  /** What was left out and why, by path. The folder's own is "". */
  faults: Map<string, string>;
}

export function layoutOf(name: string): Layout | undefined {
  return LAYOUTS.get(extname(name).toLowerCase());
}

/** Office marks an open document with a file whose name starts with ~$. */
export function isHidden(name: string): boolean {
  return /^(\.|~\$)/.test(name);
}

/** The folder's documents, in the same order each time. `entering` is told of each folder before it is listed. */
export async function survey(
  folder: string,
  { maxFiles, own }: Bounds,
  entering: (path: string, stats: BigIntStats) => void,
  signal: AbortSignal,
): Promise<Survey> {
  const found: Survey = { files: [], faults: new Map() };
  // By identity, so that another name for one of them is no way round.
  const forbidden = new Set(
    await Promise.all(own.map((path) => stat(path, { bigint: true }).then(identityOf, () => ""))),
  );
  let folders = 0;
  let full = false;

  async function visit(realPath: string, path: string): Promise<void> {
    signal.throwIfAborted();
    try {
      const stats = await lstat(realPath, { bigint: true });
      if (forbidden.has(identityOf(stats))) return;
      if (stats.isSymbolicLink()) found.faults.set(path, "it is a link, and links are not followed");
      else if (stats.isDirectory() || !path) await enter(realPath, path, stats);
      else if (stats.isFile() && layoutOf(path) && hasRoom(found.files.length))
        found.files.push({ path, realPath, stats });
    } catch (error) {
      signal.throwIfAborted();
      // One that has just been removed is no fault.
      if (!path || codeOf(error) !== "ENOENT") found.faults.set(path, causeOf(error));
      else if (path.includes("\ufffd")) found.faults.set(path, "its name is not UTF-8");
    }
  }

  async function enter(realPath: string, path: string, stats: BigIntStats): Promise<void> {
    if (path && !hasRoom(folders++)) return;
    entering(realPath, stats);
    const entries = await readdir(realPath, { withFileTypes: true });
    const names = entries.filter((entry) => !entry.isFile() || layoutOf(entry.name)).map(({ name }) => name);
    for (const name of names.sort()) {
      if (!full && !isHidden(name)) await visit(join(realPath, name), path ? `${path}/${name}` : name);
    }
  }

  function hasRoom(taken: number): boolean {
    full = taken >= maxFiles;
    if (full) found.faults.set("", `it has more than knowledge.max_files (${maxFiles}), and the rest are left out`);
    return !full;
  }

  try {
    const root = await realpath(folder);
    const ownPaths = await Promise.all(own.map((path) => realpath(path).catch(() => path)));
    if (ownPaths.some((path) => isWithin(path, root))) {
      found.faults.set("", "it is part of Turnpike's own data, which is never indexed");
    } else await visit(root, "");
  } catch (error) {
    signal.throwIfAborted();
    found.faults.set("", causeOf(error));
  }
  return found;
}

/** Whether it is still the file that the survey found, with no link put in its way. */
export async function isInPlace({ realPath, stats }: File): Promise<boolean> {
  try {
    const [path, now] = await Promise.all([realpath(realPath), lstat(realPath, { bigint: true })]);
    return path === realPath && identityOf(now) === identityOf(stats);
  } catch {
    return false;
  }
}

export function identityOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

function causeOf(error: unknown): string {
  const code = codeOf(error);
  if (code === "ENOENT") return "it does not exist";
  return code === "ENOTDIR" ? "it is not a folder" : `it cannot be read (${code})`;
}
