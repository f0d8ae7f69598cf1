import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Store } from "./store.ts";

/** Removes the workspaces of conversations that have been forgotten. It follows no link, and knows only its own names. */
export async function removeLeftWorkspaces(store: Store, root: string): Promise<void> {
  const foldersIn = async (path: string): Promise<string[]> =>
    (await readdir(path, { withFileTypes: true })).filter((entry) => entry.isDirectory()).map(({ name }) => name);
  // An id that was never given out belongs to another database, such as one that is about to be restored.
  const forgotten = `SELECT 1 FROM sqlite_sequence WHERE name = 'conversations' AND seq >= ?1
    AND NOT EXISTS (SELECT 1 FROM conversations WHERE id = ?1)`;
  for (const channel of await foldersIn(root)) {
    for (const name of await foldersIn(join(root, channel))) {
      if (/^[1-9]\d*$/.test(name) && store.get(forgotten, Number(name)))
        await rm(join(root, channel, name), { recursive: true, force: true });
    }
  }
}
