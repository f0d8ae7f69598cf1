import { referencesTo } from "../store/references.ts";
import { slicesOf } from "../store/slices.ts";
import type { Store } from "../store/store.ts";

/** Columns that hold an account with no foreign key, since they outlast it or may hold `NO_ACCOUNT`. */
export const UNDECLARED_HOLDERS = [
  { table: "memories", column: "author" },
  { table: "memory_shelves", column: "account" },
  { table: "approvals", column: "requester" },
  { table: "approvals", column: "subject" },
  { table: "credentials", column: "account" },
];

/** Removes the accounts that nothing refers to and that are idle. Linked ones go together, or not at all. */
export async function forgetIdle(store: Store, idle: [after: number, before: number]): Promise<void> {
  const referredTo = [...referencesTo(store, "accounts"), ...UNDECLARED_HOLDERS].map(
    ({ table, column }) => `OR id IN (SELECT ${column} FROM ${table} WHERE ${column} IN (SELECT id FROM people))`,
  );
  const sql = `WITH idle AS (SELECT id, person FROM accounts WHERE id > ?1 AND id <= ?2 AND seen_at > ?3 AND seen_at < ?4),
      people AS MATERIALIZED (SELECT id, coalesce(person, id) AS person, seen_at FROM accounts
        WHERE id IN (SELECT id FROM idle) OR person IN (SELECT person FROM idle))
    DELETE FROM accounts WHERE id IN (SELECT id FROM people
      WHERE person NOT IN (SELECT person FROM people WHERE seen_at <= ?3 OR seen_at >= ?4 ${referredTo.join(" ")}))`;
  for await (const slice of slicesOf(store, "accounts")) await store.note(() => store.run(sql, ...slice, ...idle));
}
