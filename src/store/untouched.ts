import { constants, Database } from "bun:sqlite";
import { existsSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { systemClock } from "../runtime/clock.ts";
import { Store } from "./store.ts";

/**
 * Reads one snapshot of a database, and changes no byte of it or of its side files, whether or not a server has it
 * open. A connection that is merely read-only would create those, or write to the log's index.
 */
export async function readUntouched<T>(file: string, read: (store: Store) => T | Promise<T>): Promise<T> {
  const path = realpathSync(file);
  const [logged, indexed] = [existsSync(`${path}-wal`), existsSync(`${path}-shm`)];
  // With no log the file is whole. A log without its index is a copy's, which nobody else has open.
  const mode = !logged ? "immutable=1" : indexed ? "readonly_shm=1" : "vfs=unix-none";
  const db = new Database(
    `${pathToFileURL(path).href}?${mode}`,
    constants.SQLITE_OPEN_READONLY | constants.SQLITE_OPEN_URI,
  );
  const store = new Store(db, systemClock);
  try {
    if (logged && !indexed) {
      // SQLite then builds the index in memory, and leaves the log when it closes.
      db.fileControl(constants.SQLITE_FCNTL_PERSIST_WAL, 1);
      db.run("PRAGMA locking_mode = EXCLUSIVE");
    }
    db.run("PRAGMA busy_timeout = 2000; PRAGMA temp_store = MEMORY; BEGIN");
    return await read(store);
  } finally {
    store.close();
  }
}
