import { existsSync, lstatSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename } from "node:path";
import { createSynced, syncName, temporaryBeside } from "../config/files.ts";
import { codeOf, OperatorError } from "../runtime/errors.ts";

/** Whether it had to write. */
export function writeUnit(file: string, text: string, { force }: { force?: boolean }): boolean {
  if (!/^\w[\w.-]*\.service$/.test(basename(file)))
    throw new OperatorError(`${basename(file)} cannot be a unit's name. Use one such as turnpike-home.service.`);
  const temporary = temporaryBeside(file);
  try {
    // A masked unit is a link, and counts as one that is there.
    if (lstatSync(file, { throwIfNoEntry: false })) {
      if (existsSync(file) && readFileSync(file, "utf8") === text) return false;
      if (!force)
        throw new OperatorError(`${file} exists and differs. --print shows the new one; --force replaces it.`);
    }
    createSynced(temporary, text, { mode: 0o644 });
    renameSync(temporary, file);
    syncName(file);
    return true;
  } catch (error) {
    if (error instanceof OperatorError) throw error;
    if (existsSync(temporary)) rmSync(temporary);
    const cure = codeOf(error) === "EACCES" ? "Run this with sudo" : "Name another place with --unit";
    throw new OperatorError(`Cannot write ${file} (${codeOf(error)}). ${cure}, or use --print.`);
  }
}
