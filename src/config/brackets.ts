import { indentAt, type Span } from "./lines.ts";

/** What a list is to hold, in order: the position of an item that it has, or the text of a new one. */
export type Order = readonly (number | string)[];

interface Cell {
  /** The space before it, unless it begins its line. */
  gap: string;
  /** Empty for a comma that was put at the start of a line. */
  text: string;
  comma: string;
  /** The comment that a moved item takes along. */
  comment?: string;
}

interface Line {
  indent: string;
  cells: Cell[];
  /** Space, and any comment. */
  rest: string;
  /** Empty on the line of the closing bracket. */
  ending: string;
}

/**
 * The text of a list or an inline table with its items in that order. A comment after an item goes where the item
 * goes, and a comment on a line of its own always stays.
 */
export function rearranged(
  text: string,
  brackets: Span,
  items: readonly Span[],
  order: Order,
  newLine: string,
): string {
  const { lines, cells } = linesIn(text, brackets, items);
  const staying = unmoved(order);
  const leaving = new Set(cells.filter((_, index) => !staying.has(index)));
  const moving = new Set(order.flatMap((item) => (typeof item === "number" && !staying.has(item) ? cells[item] : [])));
  const isGone = (cell: Cell): boolean => leaving.has(cell) || !isItem(cell);
  const emptied = new Set(lines.filter((line) => line.cells.some(isItem) && line.cells.every(isGone)));
  for (const line of emptied) {
    const heir = line.cells.findLast((cell) => moving.has(cell));
    if (heir && line.rest.includes("#")) heir.comment = line.rest;
    if (line.ending) line.rest = "";
  }

  const followers = newcomersAfter(cells, order, staying);
  const usual = lines.slice(1).find((line) => line.cells.length > 0)?.indent ?? `${indentAt(text, brackets.start)}  `;
  const firstLine = lines.find((line) => line.cells.length > 0) ?? lines.at(-1);
  const edited = lines.flatMap((line, index) => {
    const indent = index > 0 && line.cells.some(isItem) ? line.indent : usual;
    const alone = (cell: Cell): Line => ({ indent, cells: [cell], rest: "", ending: newLine });
    const last = line.cells.at(-1);
    const leaders = (line === firstLine && followers.get(undefined)) || [];
    const above = index > 0 ? leaders : [];
    const below = (line.ending && last && followers.get(last)) || [];
    const within = [
      ...(index > 0 ? [] : leaders),
      ...line.cells.flatMap((cell) => [
        ...(leaving.has(cell) ? [] : [cell]),
        ...((!(line.ending && cell === last) && followers.get(cell)) || []),
      ]),
    ];
    const end = within.at(-1);
    if (end && end !== last) end.comma = last?.comma ?? "";
    const isDropped = emptied.has(line) && !within.some(isItem) && index > 0 && line.ending;
    const indentLeft = index === 0 && within.length === 0 && last ? "" : line.indent;
    return [
      ...above.map(alone),
      ...(isDropped ? [] : [{ ...line, indent: indentLeft, cells: within }]),
      ...below.map(alone),
    ];
  });
  mendCommas(edited.flatMap((line) => line.cells));
  return (
    text.charAt(brackets.start) +
    edited.map((line) => spellLine(line, newLine + usual)).join("") +
    text.charAt(brackets.end - 1)
  );
}

/** The most old positions that are still in their old order. */
export function unmoved(order: Order): Set<number> {
  const before = new Map<number, number | undefined>();
  // The lowest position that ends a rising run of each length.
  const ends: number[] = [];
  for (const item of order) {
    if (typeof item === "string") continue;
    const length = ends.findLastIndex((end) => end < item) + 1;
    before.set(item, ends[length - 1]);
    ends[length] = item;
  }
  const run = new Set<number>();
  for (let item = ends.at(-1); item !== undefined; item = before.get(item)) run.add(item);
  return run;
}

/** By the item that they follow, if any. One takes the place of an item that leaves, so it stays under that heading. */
function newcomersAfter(cells: Cell[], order: Order, staying: Set<number>): Map<Cell | undefined, Cell[]> {
  const followers = new Map<Cell | undefined, Cell[]>();
  let anchor = -1;
  for (const item of order) {
    if (typeof item === "number" && staying.has(item)) {
      anchor = item;
      continue;
    }
    if (anchor + 1 < cells.length && !staying.has(anchor + 1)) anchor++;
    const group = followers.get(cells[anchor]) ?? [];
    group.push({ ...(typeof item === "string" ? { text: item } : (cells[item] as Cell)), gap: " ", comma: "," });
    followers.set(cells[anchor], group);
  }
  return followers;
}

function isItem({ text }: Cell): boolean {
  return text !== "";
}

function linesIn(text: string, brackets: Span, items: readonly Span[]): { lines: Line[]; cells: Cell[] } {
  let line: Line = { indent: "", cells: [], rest: "", ending: "" };
  const lines = [line];
  const cells: Cell[] = [];
  const put = (text: string, comma: string): Cell => {
    const cell = { gap: line.cells.length > 0 ? line.rest : " ", text, comma };
    if (line.cells.push(cell) === 1) line.indent = line.rest;
    line.rest = "";
    return cell;
  };
  let at = brackets.start + 1;
  for (const item of [...items, undefined]) {
    for (const token of text.slice(at, item?.start ?? brackets.end - 1).match(/\r?\n|,|[ \t]+|#[^\r\n]*/g) ?? []) {
      const last = line.cells.at(-1);
      if (token.endsWith("\n")) {
        line.ending = token;
        line = { indent: "", cells: [], rest: "", ending: "" };
        lines.push(line);
      } else if (token !== ",") line.rest += token;
      else if (last) [last.comma, line.rest] = [line.rest + token, ""];
      else put("", token);
    }
    if (item) cells.push(put(text.slice(item.start, item.end), ""));
    at = item?.end ?? at;
  }
  return { lines, cells };
}

function mendCommas(cells: Cell[]): void {
  let open: Cell | undefined;
  for (const cell of cells) {
    if (isItem(cell) && open) open.comma = ",";
    if (!isItem(cell) && !open) cell.comma = " ";
    open = isItem(cell) && !cell.comma ? cell : undefined;
  }
}

function spellLine({ indent, cells, rest, ending }: Line, lineBreak: string): string {
  const spelled = cells.map(({ gap, text, comma, comment }, index) => {
    const endsLine = ending && !rest && index === cells.length - 1;
    const after = comment ? comment + (endsLine ? "" : lineBreak) : "";
    return (index === 0 || cells[index - 1]?.comment ? "" : gap) + text + comma + after;
  });
  return indent + spelled.join("") + rest + ending;
}
