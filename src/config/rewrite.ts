import { OperatorError } from "../runtime/errors.ts";
import { Draft } from "./draft.ts";
import { parseToml } from "./syntax.ts";
import { isTable, type Path, type Values, valueAt } from "./tables.ts";

/** The position that each table in a list had before the change, by the table itself. */
type Origins = Map<unknown, { list: unknown[]; position: number }>;

/** The text with `change` applied to what it says, and all else as it was. */
export function rewrite(text: string, change: (document: Values) => void): string {
  const [before, after] = [read(text), read(text)];
  const origins: Origins = new Map();
  noteOrigins(before, after, origins);
  change(after);
  if (says(before, after)) return text;
  const mark = text.startsWith("\ufeff") ? "\ufeff" : "";
  const draft = new Draft(text.slice(mark.length));
  try {
    update(draft, [], before, after, origins);
  } catch {
    // The second parser may refuse what the first one took, and its message could quote a secret.
    throw cannotEdit();
  }
  if (!says(read(draft.text), after)) throw cannotEdit();
  return mark + draft.text;
}

function cannotEdit(): OperatorError {
  return new OperatorError("Turnpike cannot write this change into the config safely. Make the change by hand.");
}

function read(text: string): Values {
  const parsed = text.trim() === "" ? { document: {} } : parseToml(text);
  if ("finding" in parsed) throw cannotEdit();
  return parsed.document;
}

/** A form sends every id as text. One that is written as a number is read as that text, so it says the same. */
function says(written: unknown, wanted: unknown): boolean {
  if (Array.isArray(written) && Array.isArray(wanted))
    return written.length === wanted.length && written.every((item, index) => says(item, wanted[index]));
  if (isTable(written) && isTable(wanted))
    return Object.keys({ ...written, ...wanted }).every((key) => says(valueAt(written, [key]), valueAt(wanted, [key])));
  const isWhole = typeof written === "bigint" || Number.isSafeInteger(written);
  return isWhole && typeof wanted !== "object" ? String(written) === String(wanted) : Bun.deepEquals(written, wanted);
}

function noteOrigins(before: unknown, after: unknown, origins: Origins): void {
  if (typeof after !== "object") return;
  for (const [key, value] of Object.entries(after ?? {})) {
    if (Array.isArray(before) && typeof value === "object") origins.set(value, { list: before, position: Number(key) });
    noteOrigins(valueAt(before, [key]), value, origins);
  }
}

function update(draft: Draft, path: Path, old: unknown, value: unknown, origins: Origins): void {
  if (says(old, value)) return;
  if (old === undefined) draft.add(path, value);
  else if (value === undefined) draft.remove(path);
  else if (isTable(old) && isTable(value)) {
    // Removals come last, while a new key can still be put beside an old one.
    for (const key of new Set([...Object.keys(value), ...Object.keys(old)]))
      update(draft, [...path, key], valueAt(old, [key]), valueAt(value, [key]), origins);
    // A table with no header or braces of its own goes with its last key.
    if (!draft.has(path)) draft.add(path, {});
  } else if (Array.isArray(old) && Array.isArray(value) && canHold(draft, path, value)) {
    const positions = positionsIn(old, value, origins);
    for (const [index, position] of positions.entries())
      if (position !== undefined) update(draft, [...path, position], old[position], value[index], origins);
    if (old.length !== value.length || positions.some((position, index) => position !== index))
      draft.reorder(path, value, positions);
  } else draft.replace(path, value);
}

function canHold(draft: Draft, list: Path, values: unknown[]): boolean {
  return !draft.isHeadedList(list) || (values.length > 0 && values.every(isTable));
}

/** Which old item each value is: the very table, else an equal item, else a changed copy in the same place. */
function positionsIn(old: unknown[], values: unknown[], origins: Origins): (number | undefined)[] {
  const free = new Set(old.keys());
  const take = (position: number | undefined): number | undefined =>
    position !== undefined && free.delete(position) ? position : undefined;
  const kindOf = (item: unknown): string => (typeof item === "object" ? "" : String(item));
  const alike = Map.groupBy(old.keys(), (position) => kindOf(old[position]));
  const equalTo = (value: unknown): number | undefined =>
    alike.get(kindOf(value))?.find((position) => free.has(position) && says(old[position], value));
  return values
    .map((value) => (origins.get(value)?.list === old ? take(origins.get(value)?.position) : undefined))
    .map((position, index) => position ?? take(equalTo(values[index])))
    .map((position, index) => position ?? (isTable(values[index]) && isTable(old[index]) ? take(index) : undefined));
}
