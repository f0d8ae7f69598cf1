import { onTestFinished } from "bun:test";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const root = join(import.meta.dir, "../..");

/** The files that docs/adapters.md builds: each block of code whose first line names one. */
export const pageFiles = Object.fromEntries(
  readFileSync(join(root, "docs/adapters.md"), "utf8")
    .matchAll(/^```\w+\n\/\/ (\S+)\n(.*?)^```$/gms)
    .map(([, name, code]) => [name, code]),
);

/** A folder with these files, removed when the test ends. */
export function folderWith(files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "turnpike-adapter-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

/** The text with one piece replaced, which must be there. */
export function changed(text, from, to) {
  if (!text.includes(from)) throw new Error(`The page no longer has: ${from}`);
  return text.replace(from, () => to);
}
