import type { Store } from "./store.ts";

// Small enough that a turn never waits long behind one.
const ROWS_AT_ONCE = 500;

/** Walks a table's ids up to `lastId` in ranges, for `id > after AND id <= upTo`. Other work runs between them. */
export async function* slicesOf(
  store: Store,
  table: string,
  lastId = Number.MAX_SAFE_INTEGER,
): AsyncGenerator<[after: number, upTo: number]> {
  const nextBound = `SELECT max(id) AS id FROM (SELECT id FROM ${table} WHERE id > ? AND id <= ? ORDER BY id LIMIT ${ROWS_AT_ONCE})`;
  for (let after = 0; ;) {
    const upTo = store.get<{ id: number | null }>(nextBound, after, lastId)?.id;
    if (!upTo) return;
    yield [after, upTo];
    after = upTo;
    await new Promise(setImmediate);
  }
}

export function newestId(store: Store, table: string): number {
  return store.get<{ id: number | null }>(`SELECT max(id) AS id FROM ${table}`)?.id ?? 0;
}
