import type { Store } from "./store.ts";

export interface Reference {
  table: string;
  column: string;
  required: 0 | 1;
  onDelete: "CASCADE" | "SET NULL" | "SET DEFAULT" | "RESTRICT" | "NO ACTION";
}

/** The columns with a foreign key to `table`, whichever feature they belong to. */
export function referencesTo(store: Store, table: string): Reference[] {
  return store.all(
    `SELECT s.name AS "table", k."from" AS "column", c."notnull" AS required, k.on_delete AS onDelete
     FROM sqlite_schema s, pragma_foreign_key_list(s.name) k, pragma_table_info(s.name) c
     WHERE s.type = 'table' AND k."table" = ? AND c.name = k."from"`,
    table,
  );
}

/** Does to the rows that refer to `ids` what a deletion would, or would have to. Call inside a write. */
export function release(store: Store, references: Reference[], ids: number[]): void {
  for (const { table, column, required, onDelete } of references) {
    const change = required || onDelete === "CASCADE" ? `DELETE FROM ${table}` : `UPDATE ${table} SET ${column} = NULL`;
    store.run(`${change} WHERE ${column} IN (SELECT value FROM json_each(?))`, JSON.stringify(ids));
  }
}
