import type { Database, SQLQueryBindings } from "bun:sqlite";
import type { Clock } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { codeOf, messageOf } from "../runtime/errors.ts";

interface Write {
  work(): unknown;
  sync: boolean;
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const DISK_FAULT = /^SQLITE_(FULL|IOERR|BUSY|CANTOPEN|READONLY|NOMEM)/;
const DISK_RETRY_MS = 5 * SECOND;

/**
 * The one SQLite connection. Reads are direct. Writes are functions that run together, once the event loop has
 * handled all that is ready, so that they share a commit; one that throws is undone alone.
 */
export class Store {
  readonly #db: Database;
  readonly #clock: Clock;
  readonly #atomically: (work: () => unknown) => unknown;
  readonly #closed = new AbortController();
  #due: Write[] = [];
  #syncing = true;
  /** Those of the write that is running. */
  #followUps: (() => void)[] = [];
  /** Why the last commit failed, until one succeeds. */
  fault: string | undefined;

  constructor(db: Database, clock: Clock) {
    this.#db = db;
    this.#clock = clock;
    this.#atomically = db.transaction((work: () => unknown) => work()).immediate;
  }

  get<Row>(sql: string, ...values: SQLQueryBindings[]): Row | undefined {
    return (this.#statement(sql).get(...values) as Row | undefined) ?? undefined;
  }

  all<Row>(sql: string, ...values: SQLQueryBindings[]): Row[] {
    return this.#statement(sql).all(...values) as Row[];
  }

  /** Only for use inside a write's function. */
  run(sql: string, ...values: SQLQueryBindings[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#statement(sql).run(...values);
    return { changes, id: Number(lastInsertRowid) };
  }

  /** Resolves once the write would survive a power cut. */
  commit<T>(work: () => T): Promise<T> {
    return this.#enqueue(work, true);
  }

  /**
   * Resolves once the write would survive the process. It reaches the disk with the next commit, so it costs no sync.
   * For facts whose loss to a power cut only leads to a retry.
   */
  note<T>(work: () => T): Promise<T> {
    return this.#enqueue(work, false);
  }

  /** Inside a write: runs `action` once that write has been committed, and not at all if it is undone. */
  afterCommit(action: () => void): void {
    this.#followUps.push(action);
  }

  /** Repeats a write for as long as the disk is at fault, for results that nobody else would offer again. */
  async insist<T>(write: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await write();
      } catch (error) {
        if (!DISK_FAULT.test(codeOf(error))) throw error;
        await this.#clock.sleep(DISK_RETRY_MS, this.#closed.signal);
      }
    }
  }

  get bytes(): number {
    const sql = "SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size";
    return this.get<{ bytes: number }>(sql)?.bytes ?? 0;
  }

  /** Empties the log, which holds pages as they were before a deletion. False while another process reads it. */
  emptyLog(): boolean {
    return this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0;
  }

  /**
   * Writes the file anew, and holds up the process for that long. A row that SQLite once moved between pages may have
   * left a copy in a gap, which even `secure_delete` does not clear.
   */
  compact(): void {
    // The copy is as large as the database.
    this.#db.run("PRAGMA temp_store = FILE");
    try {
      this.#db.run("VACUUM");
    } finally {
      this.#db.run("PRAGMA temp_store = MEMORY");
    }
  }

  get closed(): boolean {
    return this.#closed.signal.aborted;
  }

  close(): void {
    if (this.closed) return;
    this.#flush();
    this.#closed.abort();
    for (const statement of this.#statements.values()) statement.finalize();
    this.#db.close();
  }

  // The driver's own cache holds only a few statements.
  readonly #statements = new Map<string, ReturnType<Database["prepare"]>>();

  #statement(sql: string): ReturnType<Database["prepare"]> {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #enqueue<T>(work: () => T, sync: boolean): Promise<T> {
    if (this.closed) return Promise.reject(new Error("the database is closed"));
    return new Promise<T>((resolve, reject) => {
      if (this.#due.push({ work, sync, resolve, reject }) === 1) setImmediate(() => this.#flush());
    });
  }

  #flush(): void {
    const writes = this.#due;
    if (writes.length === 0) return;
    this.#due = [];
    try {
      this.#setSyncing(writes.some((write) => write.sync));
      const settlers = this.#atomically(() => writes.map((write) => this.#attempt(write))) as (() => void)[];
      this.fault = undefined;
      for (const settle of settlers) settle();
    } catch (error) {
      this.fault = messageOf(error);
      for (const write of writes) write.reject(error);
    }
  }

  #attempt(write: Write): () => void {
    try {
      const followUps: (() => void)[] = [];
      this.#followUps = followUps;
      const value = this.#atomically(write.work);
      return () => {
        write.resolve(value);
        for (const action of followUps) queueMicrotask(action);
      };
    } catch (error) {
      // SQLite may have undone the whole transaction, and the later writes must not go on without it.
      if (DISK_FAULT.test(codeOf(error)) || !this.#db.inTransaction) throw error;
      return () => write.reject(error);
    }
  }

  #setSyncing(syncing: boolean): void {
    if (syncing === this.#syncing) return;
    this.#db.run(syncing ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    this.#syncing = syncing;
  }
}
