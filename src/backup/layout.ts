// A backup is a folder: the config, a data folder, and a manifest with the checksum of every file.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { codeOf, messageOf, OperatorError } from "../runtime/errors.ts";

export const MANIFEST = "backup.json";
export const CONFIG = "config.toml";
export const DATA = "data";
// These three are in the data folder.
export const KEY = "secrets.key";
export const MEDIA = "media";
export const WORKSPACES = "workspaces";

const manifest = z.object({
  turnpike: z.string(),
  madeAt: z.iso.datetime(),
  /** SHA-256, by path within the backup. */
  files: z.record(z.string(), z.string()),
});
export type Manifest = z.output<typeof manifest>;

export function readManifest(backup: string): Manifest {
  const path = join(backup, MANIFEST);
  if (!existsSync(path)) throw new OperatorError(`${backup} is not a backup: it has no ${MANIFEST}.`);
  const text = readFileSync(path, "utf8");
  try {
    return manifest.parse(JSON.parse(text));
  } catch {
    throw damaged(path, "cannot be understood");
  }
}

export function damaged(path: string, how: string): OperatorError {
  return new OperatorError(`The backup is damaged: ${path} ${how}. Nothing was restored. Use another backup.`);
}

/** A time that can be part of a file's name, and sorts. */
export function stampOf(time: number): string {
  return new Date(time).toISOString().replace(/[-:]|\.\d+/g, "");
}

/** Turns the faults of files and of SQLite into ones for the operator. */
export async function onDisk<T>(outcome: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!codeOf(error)) throw error;
    const cure = /^SQLITE_(NOTADB|CORRUPT)/.test(codeOf(error))
      ? "The database is damaged, and has not been changed."
      : "Check the paths, their permissions and the free space.";
    throw new OperatorError(`${outcome}: ${messageOf(error)}. ${cure}`);
  }
}
