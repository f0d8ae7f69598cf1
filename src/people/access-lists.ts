import { withPlainDigits } from "../config/fields.ts";
import { header } from "../config/suggest.ts";
import { isTable, valueAt, writtenKey } from "../config/tables.ts";
import type { Gateway } from "../gateway.ts";
import { OperatorError } from "../runtime/errors.ts";

export const LISTS = ["admins", "allow_users", "allow_groups", "block_users", "block_groups"] as const;

export type List = (typeof LISTS)[number];

export interface ListChange {
  list: List;
  add: boolean;
  /** The id, and then any that the same group had before. */
  ids: [string, ...string[]];
}

export type Conflict = "last-admin" | "is-admin" | "is-blocked";

class Refused extends Error {
  constructor(readonly conflict: Conflict) {
    super(conflict);
  }
}

/** Edits one of a channel's lists. It is judged by the file, not the config in force, so two changes cannot race. */
export async function changeList(
  { liveConfig }: Gateway,
  channel: string,
  change: ListChange,
): Promise<"changed" | "unchanged" | Conflict> {
  const { list, add, ids } = change;
  let changed = false;
  try {
    await liveConfig.edit((document) => {
      const table = valueAt(document, ["channels", channel]);
      if (!isTable(table)) throw new OperatorError(`The config no longer has ${header("channels", channel)}.`);
      const written = (name: List): unknown[] => [table[writtenKey(table, name)] ?? []].flat();
      const conflict = conflictOf(change, (name) => written(name).map(idOf));
      if (conflict) throw new Refused(conflict);
      const others = written(list).filter((value) => !ids.includes(idOf(value)));
      const listed = others.length < written(list).length;
      changed = listed !== add;
      if (changed) table[writtenKey(table, list)] = add ? [...others, ids[0]] : others;
    });
  } catch (error) {
    if (error instanceof Refused) return error.conflict;
    throw error;
  }
  return changed ? "changed" : "unchanged";
}

/** An id may be written as a number, or with spaces around it. */
function idOf(written: unknown): string {
  return withPlainDigits(String(written).trim());
}

export function conflictOf({ list, add, ids }: ListChange, read: (list: List) => string[]): Conflict | undefined {
  const isIn = (name: List): boolean => read(name).some((id) => ids.includes(id));
  if (!add) {
    const remaining = read("admins").filter((id) => !ids.includes(id) && !read("block_users").includes(id));
    return list === "admins" && isIn("admins") && remaining.length === 0 ? "last-admin" : undefined;
  }
  if (list === "block_users") return isIn("admins") ? "is-admin" : undefined;
  if (list === "block_groups") return undefined;
  return isIn(list === "allow_groups" ? "block_groups" : "block_users") ? "is-blocked" : undefined;
}
