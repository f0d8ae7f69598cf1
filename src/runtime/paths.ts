import { join, sep } from "node:path";

/** Whether `path` is `folder` or lies below it. It reads only the names, so follow links first. */
export function isWithin(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}
