import { Database } from "bun:sqlite";
import { closeSync, existsSync, mkdirSync, openSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Clock } from "../contract/index.ts";
import { codeOf, messageOf, OperatorError } from "../runtime/errors.ts";
import { migrations as releasedMigrations } from "./migrations.ts";
import { isDamage, Store } from "./store.ts";

export interface OpenOptions {
  clock: Clock;
  /** The caller holds the folder's lock. Otherwise it is taken only for as long as a migration needs it. */
  owner?: boolean;
  migrations?: readonly string[];
}

export function databasePath(folder: string): string {
  return join(folder, "turnpike.db");
}

/** Makes this process the folder's only owner until the returned function is called or the process dies. */
export function lockFolder(folder: string): () => void {
  return explained(folder, () => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // SQLite's file lock is the operating system's, so even kill -9 releases it.
    const lock = openPrivately(join(folder, "turnpike.lock"));
    try {
      lock.run("PRAGMA busy_timeout = 300; PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE");
    } catch (error) {
      lock.close();
      if (codeOf(error) !== "SQLITE_BUSY") throw error;
      throw new OperatorError(
        `Another Turnpike (a server, or \`turnpike chat\`) is already using ${folder}. Stop it first, or give this one its own server.data_dir.`,
      );
    }
    return () => lock.close();
  });
}

/** Opens the folder's database, creating or migrating it as needed. */
export function openStore(folder: string, { clock, owner, migrations = releasedMigrations }: OpenOptions): Store {
  return explained(folder, () => {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    const path = databasePath(folder);
    const db = openPrivately(path);
    try {
      db.run("PRAGMA busy_timeout = 2000");
      const version = readable(versionOf(db), path, migrations);
      db.run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
      if (version < migrations.length) {
        const unlock = owner ? undefined : lockFolder(folder);
        try {
          migrate(db, path, migrations);
        } finally {
          unlock?.();
        }
      }
      db.run("PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 8388608; PRAGMA temp_store = MEMORY");
      // Always, since an erasure could not find the copies that earlier deletions had left in free pages.
      db.run("PRAGMA secure_delete = ON");
      return new Store(db, clock, () => closeUnchanged(db, path));
    } catch (error) {
      if (isDamage(error)) closeUnchanged(db, path);
      else db.close();
      throw error;
    }
  });
}

/** Reads the folder's database, if it has one, and changes no file. A running server is not disturbed. */
export async function peek<T>(folder: string, read: (store: Store) => T | Promise<T>): Promise<T | undefined> {
  const path = databasePath(folder);
  if (!existsSync(path)) return undefined;
  const { readUntouched } = await import("./untouched.ts");
  return readUntouched(path, (store) => {
    const version = store.get<{ user_version: number }>("PRAGMA user_version")?.user_version ?? 0;
    return readable(version, path, releasedMigrations) === 0 ? undefined : read(store);
  }).catch((error) => Promise.reject(codeOf(error).startsWith("SQLITE_") ? explain(folder, error) : error));
}

/** The last connection to close copies the log into the file, unless it is one that only reads. */
function closeUnchanged(db: Database, path: string): void {
  using reader = new Database(path, { readonly: true });
  try {
    versionOf(reader);
  } catch {
    // The damage may be in the first page. Trying to read it has taken the lock all the same.
  }
  db.close();
}

function readable(version: number, path: string, migrations: readonly string[]): number {
  if (version <= migrations.length) return version;
  throw new OperatorError(
    `${path} was written by a newer Turnpike (format ${version}; this one reads up to ${migrations.length}). ` +
      "It has not been changed. Upgrade Turnpike, or restore the copy made before the upgrade.",
  );
}

function versionOf(db: Database): number {
  return db.query<{ user_version: number }, []>("PRAGMA user_version").get()?.user_version ?? 0;
}

function migrate(db: Database, path: string, migrations: readonly string[]): void {
  const version = versionOf(db);
  if (version > 0) {
    // Written under another name first, so that a copy with the final name is always whole.
    const unfinished = `${path}.copying`;
    rmSync(unfinished, { force: true });
    createPrivately(unfinished);
    db.run("VACUUM INTO ?", [unfinished]);
    renameSync(unfinished, `${path}.format-${version}`);
  }
  db.transaction(() => {
    for (const step of migrations.slice(version)) db.run(step);
    db.run(`PRAGMA user_version = ${migrations.length}`);
  })();
}

// SQLite gives its side files the permissions of the main one.
function openPrivately(path: string): Database {
  createPrivately(path);
  return new Database(path, { strict: true });
}

function createPrivately(path: string): void {
  // Closing any descriptor of an existing file would drop this process's locks on it.
  if (!existsSync(path)) closeSync(openSync(path, "a", 0o600));
}

function explained<T>(folder: string, open: () => T): T {
  try {
    return open();
  } catch (error) {
    throw error instanceof OperatorError ? error : explain(folder, error);
  }
}

function explain(folder: string, error: unknown): OperatorError {
  const cure = isDamage(error)
    ? "It has not been changed. Restore it from a backup, or move it away to start afresh."
    : "Check server.data_dir, the folder's permissions and the free space.";
  return new OperatorError(`Cannot open the database in ${folder}: ${messageOf(error)}. ${cure}`);
}
