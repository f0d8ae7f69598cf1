import { parse, patch, stringify } from "@decimalturn/toml-patch";
import { OperatorError } from "../runtime/errors.ts";
import { dotted } from "./findings.ts";
import { blocksOf } from "./lines.ts";
import { isTable, type Path, type Values, valueAt } from "./tables.ts";

/** The text with `change` applied to what it says, and all else as it was. */
export function rewrite(text: string, change: (document: Values) => void): string {
  const [before, after] = [read(text), read(text)];
  change(after);
  if (Bun.deepEquals(before, after)) return text;
  const patched = patch(
    [...additions(before, after, [])].reduce((draft, path) => add(draft, path, after), text),
    after,
  );
  if (!Bun.deepEquals(read(patched), after)) {
    throw new OperatorError(
      "The config is laid out in a way that Turnpike cannot edit safely. Make the change by hand.",
    );
  }
  return patched;
}

function read(text: string): Values {
  return parse(text, { integersAsBigInt: "asNeeded" });
}

function* additions(before: Values, after: Values, path: Path): Generator<Path> {
  for (const [key, value] of Object.entries(after)) {
    const old = valueAt(before, [key]);
    if (old === undefined && value !== undefined) yield [...path, key];
    else if (isTable(old) && isTable(value)) yield* additions(old, value, [...path, key]);
  }
}

/**
 * Left to itself, the patcher puts a new key below the comment that introduces the next table, and a new table on
 * one line at the top of the file. What cannot be placed better is still left to it.
 */
function add(text: string, path: Path, document: Values): string {
  const newLine = text.includes("\r\n") ? "\r\n" : "\n";
  const value = valueAt(document, path);
  const rowsOf = (values: Values): string => stringify(values, { inlineTableStart: 0, bracketSpacing: false, newLine });
  const ended = text.endsWith("\n") ? text : text + newLine;
  const blocks = [...blocksOf(text)];

  if (isTable(value) && path.length <= 2) {
    const isInline = blocks.some(({ block }) => "equals" in block && Bun.deepEquals(block.key.value, [path[0]]));
    if (isInline) return text;
    const isGroup = path.length === 1 && Object.values(value).length > 0 && Object.values(value).every(isTable);
    const tables = isGroup ? Object.keys(value).map((name) => [...path, name]) : [path];
    const sections = tables.map((table) => `[${dotted(table)}]${newLine}${rowsOf(valueAt(document, table) as Values)}`);
    return [ended, ...sections].join(newLine);
  }

  const table = blocks.find((each) => "items" in each.block && Bun.deepEquals(each.path, path.slice(0, -1)))?.block;
  if (!table || !("items" in table)) return text;
  const last = table.items.findLast((row) => "equals" in row) ?? table.key;
  const lines = ended.split(/(?<=\n)/);
  const indent = /^[ \t]*/.exec(lines[last.loc.start.line - 1] ?? "")?.[0] ?? "";
  return lines.toSpliced(last.loc.end.line, 0, indent + rowsOf({ [String(path.at(-1))]: value })).join("");
}
