export interface Line {
  start: number;
  /** Without its line ending. */
  text: string;
  /** `fenced` is whatever lies between two fences, blank lines included. */
  kind: "blank" | "text" | "indented" | "fence" | "fenced";
  /** How many list items are open once this line has been read. */
  depth: number;
  /** The list markers that open the line, such as `-` or `2.`. */
  markers: string[];
  /** Where in `text` the content begins, past indentation and markers. For code, its own indentation is content. */
  content: number;
}

/** Deeper lists and quotes are shown as text. */
export const MAX_NESTING = 16;

const CODE_INDENT = 4;
const MARKER = /(?:[-+*]|\d{1,9}[.)])(?=[ \t]|$)/y;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const RULE_OR_HEADING = /^(?:#{1,6}(?:[ \t]|$)|(?:-[ \t]*){3,}$|(?:\*[ \t]*){3,}$|(?:_[ \t]*){3,}$)/;
const UNDERLINE = /^(?:=+|-+)[ \t]*$/;

interface Position {
  index: number;
  column: number;
}

function skipSpace(text: string, { index, column }: Position): Position {
  for (; text[index] === " " || text[index] === "\t"; index++) column += text[index] === " " ? 1 : 4 - (column % 4);
  return { index, column };
}

/** Follows lists and fences line by line, since the parser's tree holds no source positions. */
class LineReader {
  /** The content column of each open list item. */
  private items: number[] = [];
  private fence: { run: string; indent: number } | undefined;
  private paragraph: "plain" | "quoted" | undefined;

  read(start: number, text: string): Line {
    const first = skipSpace(text, { index: 0, column: 0 });
    const markers: string[] = [];
    const [kind, content] = this.readFenced(text, first) ?? this.readBlock(text, first, markers);
    return { start, text, kind, depth: this.items.length, markers, content };
  }

  private readFenced(text: string, { index, column }: Position): [Line["kind"], number] | undefined {
    if (!this.fence) return undefined;
    const { run, indent } = this.fence;
    const margin = this.items.at(-1) ?? 0;
    const leavesItem = column < margin && index < text.length;
    const closes = column - margin < CODE_INDENT && text.startsWith(run, index) && /^\s*(?:`+|~+)[ \t]*$/.test(text);
    if (!leavesItem && !closes) return ["fenced", Math.min(index, indent)];
    this.fence = undefined;
    return leavesItem ? undefined : ["fence", index];
  }

  private readBlock(text: string, first: Position, markers: string[]): [Line["kind"], number] {
    const paragraph = this.paragraph;
    this.paragraph = undefined;
    if (first.index === text.length) return ["blank", first.index];

    const items = this.items.filter((column) => column <= first.column);
    const interrupts = paragraph === "plain" && items.length === this.items.length;
    const { index, column } = readMarkers(text, first, items, markers, interrupts);
    const rest = text.slice(index);
    const indented = column - (items.at(-1) ?? 0) >= CODE_INDENT;
    const run = indented ? undefined : FENCE.exec(rest)?.[0];
    const underlines = interrupts && markers.length === 0 && UNDERLINE.test(rest);
    const isProse = indented || !(run || underlines || rest === "" || RULE_OR_HEADING.test(rest));
    const quoted = !indented && rest.startsWith(">");

    if (paragraph && isProse && !quoted && markers.length === 0) {
      // A paragraph's next line stays in its list item however it is indented.
      this.paragraph = paragraph;
      return ["text", index];
    }
    this.items = items;
    if (run) this.fence = { run, indent: index };
    else if (isProse && !indented) this.paragraph = quoted ? "quoted" : "plain";
    return [run ? "fence" : indented ? "indented" : "text", index];
  }
}

/** Adds the items that the line opens to `items` and `markers`, and gives the position after them. */
function readMarkers(text: string, from: Position, items: number[], markers: string[], interrupts: boolean): Position {
  let at = from;
  while (items.length < MAX_NESTING && at.column - (items.at(-1) ?? 0) < CODE_INDENT) {
    MARKER.lastIndex = at.index;
    const marker = MARKER.exec(text)?.[0];
    if (!marker || RULE_OR_HEADING.test(text.slice(at.index))) break;
    const end = at.column + marker.length;
    const next = skipSpace(text, { index: at.index + marker.length, column: end });
    const empty = next.index === text.length;
    // Only a bullet or a 1, with something after it, may start a list in the middle of a paragraph.
    if (interrupts && markers.length === 0 && (empty || !/^(?:\D|1\D)$/.test(marker))) break;
    items.push(empty || next.column - end > CODE_INDENT ? end + 1 : next.column);
    markers.push(marker);
    at = next;
  }
  return at;
}

/** The lines from `from`, which must lie outside any block. The last one has no line ending and may be empty. */
export function* readLines(source: string, from: number): Generator<Line> {
  const reader = new LineReader();
  const ending = /\r\n?|\n/g;
  ending.lastIndex = from;
  for (let start = from; ; start = ending.lastIndex) {
    const found = ending.exec(source);
    yield reader.read(start, source.slice(start, found?.index));
    if (!found) return;
  }
}
