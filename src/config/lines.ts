import { parseDocument, type TomlDocument } from "@decimalturn/toml-patch";
import { OTHER_NAMES, type Path } from "./tables.ts";

type Block = TomlDocument["cst"][number];
type Pair = Extract<Block, { equals: number }>;

export interface Span {
  start: number;
  end: number;
}

/** A key with its value, or an item of a list. */
export interface Item extends Span {
  path: Path;
  line: number;
  value: Span;
  /** What the value holds, if it is a list or an inline table. */
  items?: Item[];
}

/** The whole lines from a header to its last key. What comes before the first header has an empty path. */
export interface Section extends Span {
  path: Path;
  line: number;
  items: Item[];
}

/** Finds the line of a key, or else of the nearest table around it. */
export function lineFinder(text: string): (path: Path) => number | undefined {
  const lines = new Map<string, number>();
  const note = (path: Path, line: number): void => {
    for (let length = path.length; length > 0 && !lines.has(idOf(path, length)); length--) {
      lines.set(idOf(path, length), line);
    }
  };
  const noteItems = (parent: Section | Item, spelling: Path): void => {
    for (const item of parent.items ?? []) {
      const path = [...spelling, ...item.path.slice(parent.path.length)];
      const name = path.length <= 3 && OTHER_NAMES.get(String(path.at(-1)));
      for (const each of name ? [path, path.with(-1, name)] : [path]) {
        note(each, item.line);
        noteItems(item, each);
      }
    }
  };

  try {
    for (const section of sectionsOf(text.replace(/^\ufeff/, ""))) {
      note(section.path, section.line);
      noteItems(section, section.path);
    }
  } catch {
    // This parser may refuse what the first one took. The problem is then reported by its key alone.
  }
  return (path) => path.map((_, index) => lines.get(idOf(path, index + 1))).findLast((line) => line !== undefined);
}

/** Where everything is written, in a text with no byte order mark. */
export function sectionsOf(text: string): Section[] {
  const lineStarts = [0, ...Array.from(text.matchAll(/\n/g), ({ index }) => index + 1)];
  const spanOf = ({ loc: { start, end } }: Pick<Block, "loc">): Span => ({
    start: (lineStarts[start.line - 1] ?? 0) + start.column,
    end: (lineStarts[end.line - 1] ?? 0) + end.column,
  });
  const itemOf = (path: Path, first: Pick<Block, "loc">, node: Pair["value"]): Item => {
    const value = spanOf(node);
    const item: Item = { path, line: first.loc.start.line, start: spanOf(first).start, end: value.end, value };
    if (node.type === "InlineTable") item.items = node.items.map((each) => pairOf(path, each.item));
    if (node.type === "InlineArray")
      item.items = node.items.map((each, index) => itemOf([...path, index], each.item, each.item as Pair["value"]));
    return item;
  };
  const pairOf = (table: Path, { key, value }: Pair): Item => itemOf([...table, ...key.value], key, value);
  const sectionOf = (path: Path, rows: readonly Block[], header?: Pick<Block, "loc">): Section => {
    const items = rows.flatMap((row) => ("equals" in row ? pairOf(path, row) : []));
    const [first, last] = [header ? spanOf(header) : items[0], items.at(-1)];
    const lines = first ? wholeLines(text, { start: first.start, end: (last ?? first).end }) : { start: 0, end: 0 };
    return { ...lines, path, line: header?.loc.start.line ?? 1, items };
  };

  const blocks = parseDocument(text).cst;
  const sections = [sectionOf([], blocks)];
  const newest = new Map<string, number>();
  for (const block of blocks) {
    if (!("items" in block)) continue;
    const path: (string | number)[] = [];
    for (const [depth, key] of block.key.item.value.entries()) {
      path.push(key);
      if (path.length > DEEPEST) continue;
      if (block.type === "TableArray" && depth === block.key.item.value.length - 1)
        newest.set(idOf(path), (newest.get(idOf(path)) ?? -1) + 1);
      const index = newest.get(idOf(path));
      if (index !== undefined) path.push(index);
    }
    sections.push(sectionOf(path, block.items, block.key));
  }
  return sections;
}

export function wholeLines(text: string, { start, end }: Span): Span {
  return { start: lineStart(text, start), end: text.indexOf("\n", end) + 1 || text.length };
}

export function lineStart(text: string, offset: number): number {
  return offset > 0 ? text.lastIndexOf("\n", offset - 1) + 1 : 0;
}

export function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? "";
}

// No setting lies deeper, and a key of a thousand parts must not cost a thousand long ids.
const DEEPEST = 8;

function idOf(path: Path, length: number = path.length): string {
  return JSON.stringify(path.slice(0, Math.min(length, DEEPEST)));
}
