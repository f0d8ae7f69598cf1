import { shorten } from "../runtime/text.ts";

export interface Passage {
  /** Such as "page 3", or the heading that it stands under. */
  place: string | null;
  text: string;
}

/** How the extractor lays out a kind of file. */
export type Layout = "plain" | "markdown" | "pages" | "csv";

/** About 300 tokens, so that three passages take a quarter of a 4,096-token context. */
export const PASSAGE_BYTES = 900;
const LEAD_BYTES = PASSAGE_BYTES / 3;
const LONGEST_PLACE = 60;
/** A longer line is passed on in parts, and so is never held whole. */
const LONGEST_LINE = 16 * 1024;

const PAGE = /^\[Page (\d+) of \d+\]$/;
const NO_WORDS = /^\[(No text on this page\. It may be a scan\.|This page is damaged\.|empty)\]$/;
const HEADING = /^#{1,6} +(\S.*)/;
const FENCE = /^ *(```|~~~)/;
const COLUMN_LETTERS = /^\| row( \| [A-Z]+( \[hidden\])?)+ \|$/;
const ROW_NUMBER = /^\| \d+ (?=\|)/;
/** Where a line is best cut, best first: after a sentence, a clause or a word. */
const CUTS = [/^.*(?:[.!?]\s|[。！？])/s, /^.*(?:[,;]\s|[，；、])/s, /^.*\s/s];

const bytesOf = (text: string): number => Buffer.byteLength(text);

/**
 * Cuts a document into passages that make sense alone: none crosses a page or a heading, and each repeats its heading
 * and the header of a table that it continues.
 */
export class Splitter {
  readonly #done: Passage[] = [];
  #unfinishedLine = "";
  #place: string | null = null;
  #heading = "";
  #fenced = false;
  /** The rows that the current table began with, until its header has been picked from them. */
  #firstRows: string[] = [];
  #header: string | undefined;
  #lines: string[] = [];
  #bytes = 0;
  #hasBody = false;

  constructor(private readonly layout: Layout) {}

  /** Gives the passages that this piece of text completes. */
  add(text: string): Passage[] {
    const lines = (this.#unfinishedLine + text).split("\n");
    this.#unfinishedLine = lines.pop() ?? "";
    for (const line of lines) this.#take(line.trimEnd());
    while (this.#unfinishedLine.length > LONGEST_LINE) {
      const start = startOf(this.#unfinishedLine, LONGEST_LINE);
      this.#unfinishedLine = this.#unfinishedLine.slice(start.length);
      this.#take(start.trimEnd());
    }
    return this.#done.splice(0);
  }

  end(): Passage[] {
    this.#take(this.#unfinishedLine.trimEnd());
    this.#flush();
    return this.#done.splice(0);
  }

  #take(line: string): void {
    const markdown = this.layout === "markdown";
    if (markdown && FENCE.test(line)) this.#fenced = !this.#fenced;
    const page = this.layout === "pages" && PAGE.exec(line)?.[1];
    const heading = markdown && !this.#fenced && HEADING.exec(line)?.[1];
    const isRow = this.layout === "csv" || (markdown && line.startsWith("|"));
    if (!isRow) {
      this.#firstRows = [];
      this.#header = undefined;
    }
    if (page || heading) {
      // A heading with nothing under it stays with the next.
      if (this.#hasBody) this.#flush();
      this.#place = heading ? shorten(heading, LONGEST_PLACE) : `page ${page}`;
      this.#heading = "";
    }
    if (page || NO_WORDS.test(line) || COLUMN_LETTERS.test(line)) return;
    if (isRow ? filledCells(line) === 0 : !line && !this.#lines.at(-1)) return;
    this.#fit(line);
    if (heading) this.#heading = startOf(line, LEAD_BYTES / 3);
    else if (line) this.#hasBody = true;
    if (isRow && this.#header === undefined) this.#firstRows.push(line);
  }

  /** A line that the next passage would hold whole is not cut. */
  #fit(line: string): void {
    let rest = line;
    while (rest.length > PASSAGE_BYTES || this.#bytes + bytesOf(rest) > PASSAGE_BYTES) {
      const room = PASSAGE_BYTES - this.#bytes;
      if (room >= LEAD_BYTES && (rest.length > PASSAGE_BYTES || bytesOf(rest) > PASSAGE_BYTES - LEAD_BYTES)) {
        const start = startOf(rest, room);
        this.#push(start.trimEnd());
        rest = rest.slice(start.length).trimStart();
      }
      this.#flush();
      if (!rest) return;
      if (this.#firstRows.length > 0) this.#header ??= headerAmong(this.#firstRows);
      if (this.#heading) this.#push(this.#heading);
      if (this.#header) this.#push(startOf(this.#header, LEAD_BYTES - this.#bytes - 1));
    }
    this.#push(rest);
  }

  #push(line: string): void {
    this.#lines.push(line);
    this.#bytes += bytesOf(line) + 1;
  }

  #flush(): void {
    const text = this.#lines.join("\n").trim();
    if (text) this.#done.push({ place: this.#place, text });
    this.#lines = [];
    this.#bytes = 0;
    this.#hasBody = false;
  }
}

/** As much as fits in `bytes`, up to the best place to cut in its second half. */
function startOf(text: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(text.slice(0, bytes + 1), new Uint8Array(bytes));
  if (read === text.length) return text;
  const half = Math.floor(read / 2);
  const second = text.slice(half, read);
  const kept = CUTS.values()
    .map((cut) => cut.exec(second)?.[0])
    .find(Boolean);
  return text.slice(0, half) + (kept ?? second);
}

/** A title above the header fills few cells. */
function headerAmong(rows: string[]): string | undefined {
  const counts = rows.map((row) => filledCells(row.replace(ROW_NUMBER, "")));
  const most = Math.max(...counts);
  return most > 1 ? rows[counts.findIndex((count) => count > most / 2)] : "";
}

function filledCells(row: string): number {
  const cells = row.startsWith("|") ? row.split("|") : row.replace(/"[^"]+"/g, "cell").split(/[,;\t|]/);
  return cells.filter((cell) => /[^\s":-]/.test(cell)).length;
}
