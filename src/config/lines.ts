import { parseDocument, type TomlDocument } from "@decimalturn/toml-patch";
import { OTHER_NAMES, type Path } from "./tables.ts";

export type Block = TomlDocument["cst"][number];
type Pair = Extract<Block, { equals: number }>;

/** Finds the line of a key, or else of the nearest table around it. */
export function lineFinder(text: string): (path: Path) => number | undefined {
  const lines = new Map<string, number>();
  const note = (path: Path, line: number): void => {
    for (let length = path.length; length > 0 && !lines.has(idOf(path, length)); length--) {
      lines.set(idOf(path, length), line);
    }
  };
  const notePair = (table: Path, { key, value }: Pair): void => {
    const path = [...table, ...key.value];
    const name = path.length <= 3 && OTHER_NAMES.get(key.value.at(-1) ?? "");
    for (const spelling of name ? [path, path.with(-1, name)] : [path]) {
      note(spelling, key.loc.start.line);
      noteValue(spelling, value);
    }
  };
  const noteValue = (path: Path, value: Pair["value"]): void => {
    if (value.type === "InlineTable") {
      for (const { item } of value.items) notePair(path, item);
    } else if (value.type === "InlineArray") {
      for (const [index, { item }] of value.items.entries()) {
        note([...path, index], item.loc.start.line);
        noteValue([...path, index], item as Pair["value"]);
      }
    }
  };

  try {
    for (const { path, block } of blocksOf(text)) {
      note(path, block.loc.start.line);
      for (const row of "items" in block ? block.items : [block]) if ("equals" in row) notePair(path, row);
    }
  } catch {
    // This parser may refuse what the first one took. The problem is then reported by its key alone.
  }
  return (path) => path.map((_, index) => lines.get(idOf(path, index + 1))).findLast((line) => line !== undefined);
}

/** The file's headed tables with their paths, and what comes before the first header with an empty path. */
export function* blocksOf(text: string): Generator<{ path: Path; block: Block }> {
  const lengths = new Map<string, number>();
  for (const block of parseDocument(text).cst) {
    const path: (string | number)[] = "items" in block ? [...block.key.item.value] : [];
    if (block.type === "TableArray") {
      const index = lengths.get(idOf(path)) ?? 0;
      lengths.set(idOf(path), index + 1);
      path.push(index);
    }
    yield { path, block };
  }
}

// No setting lies deeper, and a key of a thousand parts must not cost a thousand long ids.
const DEEPEST = 8;

function idOf(path: Path, length: number = path.length): string {
  return JSON.stringify(path.slice(0, Math.min(length, DEEPEST)));
}
