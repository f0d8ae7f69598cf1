import { childrenOf, type Element, textOf } from "./tree.ts";

/** A wider cell sticks out of its column, so that it does not pad every other row to its own size. */
const MAX_COLUMN_WIDTH = 40;

function pad(text: string, width: number, align: string | undefined): string {
  const spare = Math.max(0, width - Bun.stringWidth(text));
  const before = align === "right" ? spare : align === "center" ? spare >> 1 : 0;
  return " ".repeat(before) + text + " ".repeat(spare - before);
}

/** Lays a table out for a monospace font. */
export function layOutTable(table: Element): string {
  const rows = childrenOf(table).flatMap(childrenOf).map(childrenOf);
  const aligns = (rows[0] ?? []).map((cell) => (typeof cell === "string" ? undefined : cell.props.align));
  const texts = rows.map((row) => row.map((cell) => textOf([cell])));
  const widths = aligns.map((_, column) =>
    texts.reduce((widest, row) => {
      const width = Bun.stringWidth(row[column] ?? "");
      return width > MAX_COLUMN_WIDTH ? widest : Math.max(widest, width);
    }, 1),
  );
  const lines = texts.map((row) =>
    row
      .slice(0, row.findLastIndex(Boolean) + 1)
      .map((text, column) => pad(text, widths[column] ?? 0, aligns[column]))
      .join(" | ")
      .trimEnd(),
  );
  return lines.toSpliced(1, 0, widths.map((width) => "-".repeat(width)).join("-+-")).join("\n");
}
