import { type Order, rearranged, unmoved } from "./brackets.ts";
import { type Item, indentAt, lineStart, type Section, type Span, sectionsOf, wholeLines } from "./lines.ts";
import { spell, spellKey, spellPair, spellPairs } from "./spelling.ts";
import { isTable, type Path, type Values } from "./tables.ts";

type Splice = Span & { text: string };

/** A config's text, changed by cutting and inserting, so that all else stays as it was typed. */
export class Draft {
  #text: string;
  #parsed?: Section[];
  readonly #newLine: string;

  constructor(text: string) {
    this.#text = text;
    this.#newLine = text.includes("\r\n") ? "\r\n" : "\n";
  }

  get text(): string {
    return this.#text;
  }

  has(path: Path): boolean {
    return [...this.#sections, ...this.#items].some((each) => isWithin(each.path, path));
  }

  /** Whether it is a list of tables under [[headers]]. */
  isHeadedList(path: Path): boolean {
    return this.#sectionsIn([...path, 0]).length > 0;
  }

  replace(path: Path, value: unknown): void {
    const item = this.#itemAt(path);
    if (item) {
      this.#splice([{ ...item.value, text: spell(value, this.#newLine, this.#slice(item.value)) }]);
    } else {
      this.remove(path);
      this.add(path, value);
    }
  }

  /** Only its own lines go. A comment above or below them may be about something else. */
  remove(path: Path): void {
    const inline = this.#inlineAround(path);
    if (inline?.items) {
      const order = inline.items.flatMap((item, index) => (isWithin(item.path, path) ? [] : index));
      this.#rearrange(inline, order);
      return;
    }
    const rows = this.#sections
      .flatMap((section) => (isWithin(section.path, path) ? [] : section.items))
      .filter((row) => isWithin(row.path, path));
    this.#splice([...rows.map((row) => ({ ...wholeLines(this.#text, row), text: "" })), ...this.#cuts(path)]);
  }

  add(path: Path, value: unknown): void {
    const inline = this.#inlineAround(path);
    if (inline?.items) {
      this.#rearrange(inline, [
        ...inline.items.keys(),
        spellPair(path.slice(inline.path.length), value, this.#newLine),
      ]);
      return;
    }
    const headed = this.#headed(path, value);
    if (headed.length > 0) this.#splice([this.#appended(path, headed)]);
    else this.#addRow(path, value);
  }

  /** `positions` says where each of the values is in the list now, if it is there. */
  reorder(path: Path, values: readonly unknown[], positions: readonly (number | undefined)[]): void {
    const list = this.#itemAt(path);
    const spellNew = (value: unknown): string =>
      list ? spell(value, this.#newLine) : this.#section(`[[${spellKey(path)}]]`, value as Values);
    const order = values.map((value, index) => positions[index] ?? spellNew(value));
    if (list) this.#rearrange(list, order);
    else this.#reorderSections(path, order);
  }

  #reorderSections(path: Path, order: Order): void {
    const staying = unmoved(order);
    const old = new Set(this.#sectionsIn(path).map((section) => Number(section.path[path.length])));
    const splices = [...old.difference(staying)].flatMap((index) => this.#cuts([...path, index]));
    let waiting: string[] = [];
    for (const item of order) {
      const sections = typeof item === "number" ? this.#sectionsIn([...path, item]) : [];
      if (typeof item === "string") waiting.push(item);
      else if (!staying.has(item)) waiting.push(...sections.map((section) => this.#ended(this.#slice(section))));
      else if (waiting.length > 0) {
        splices.push(this.#above(sections[0] as Section, waiting.join(this.#newLine)));
        waiting = [];
      }
    }
    this.#splice(waiting.length > 0 ? [...splices, this.#appended(path, waiting)] : splices);
  }

  /** Beside the table's last key, and so above any comment that introduces the next table. */
  #addRow(path: Path, value: unknown): void {
    const table = path.slice(0, -1);
    const isSibling = (row: Item): boolean => isWithin(row.path, table);
    const section = this.#sections.find(
      (each) => isWithin(table, each.path) && (each.path.length === table.length || each.items.some(isSibling)),
    );
    if (!section) {
      const rows = { [String(path.at(-1))]: value };
      this.#splice([this.#appended(path, [this.#section(`[${spellKey(table)}]`, rows)])]);
      return;
    }
    const row = spellPair(path.slice(section.path.length), value, this.#newLine) + this.#newLine;
    const last = section.items.findLast(isSibling);
    const [, firstHeaded] = this.#sections;
    if (last) this.#splice([inserted(wholeLines(this.#text, last).end, indentAt(this.#text, last.start) + row)]);
    else if (table.length > 0) this.#splice([inserted(section.end, row)]);
    else this.#splice([firstHeaded ? this.#above(firstHeaded, row) : inserted(this.#text.length, row)]);
  }

  /** The sections for what is written under headers by custom: [server], [channels.team] and [[links]]. */
  #headed(path: Path, value: unknown): string[] {
    if (path.length === 1 && Array.isArray(value) && value.every(isTable))
      return value.map((table) => this.#section(`[[${spellKey(path)}]]`, table));
    if (path.length > 2 || !isTable(value)) return [];
    const entries = Object.entries(value);
    return path.length === 1 && entries.length > 0 && entries.every(([, each]) => isTable(each))
      ? entries.flatMap(([name, table]) => this.#headed([...path, name], table))
      : [this.#section(`[${spellKey(path)}]`, value)];
  }

  #section(header: string, table: Values): string {
    return [header, ...spellPairs(table, this.#newLine), ""].join(this.#newLine);
  }

  /** At the end of the file, or of the [[table]] that the path lies in, since a header belongs to the newest one. */
  #appended(path: Path, sections: readonly string[]): Splice {
    const owner = path.slice(0, path.findLastIndex((step) => typeof step === "number") + 1);
    const end = (owner.length > 0 && this.#sectionsIn(owner).at(-1)?.end) || this.#text.length;
    return inserted(end, ["", ...sections].join(this.#newLine));
  }

  /** Above the comments that introduce the section, too. */
  #above({ start }: Section, lines: string): Splice {
    const floor = this.#sections.findLast((section) => section.end <= start)?.end ?? 0;
    let at = start;
    while (at > floor && this.#lineBefore(at).trim() !== "") at = lineStart(this.#text, at - 1);
    return inserted(at, lines + this.#newLine);
  }

  /** Each section goes with the blank line before it. */
  #cuts(path: Path): Splice[] {
    return this.#sectionsIn(path).map(({ start, end }) => {
      const before = this.#lineBefore(start);
      return { start: before.trim() === "" ? start - before.length : start, end, text: "" };
    });
  }

  #rearrange({ value, items = [] }: Item, order: Order): void {
    this.#splice([{ ...value, text: rearranged(this.#text, value, items, order, this.#newLine) }]);
  }

  #splice(splices: Splice[]): void {
    let [text, at] = ["", 0];
    for (const splice of splices.sort((a, b) => a.start - b.start || a.end - b.end)) {
      text += this.#text.slice(at, splice.start);
      text = (splice.start === this.#text.length ? this.#ended(text) : text) + splice.text;
      at = splice.end;
    }
    this.#text = text + this.#text.slice(at);
    this.#parsed = undefined;
  }

  get #sections(): Section[] {
    this.#parsed ??= sectionsOf(this.#text);
    return this.#parsed;
  }

  /** Outer ones before those that they hold. */
  get #items(): Item[] {
    const under = ({ items = [] }: Section | Item): Item[] => items.flatMap((item) => [item, ...under(item)]);
    return this.#sections.flatMap(under);
  }

  #sectionsIn(path: Path): Section[] {
    return this.#sections.filter((section) => isWithin(section.path, path));
  }

  #itemAt(path: Path): Item | undefined {
    return this.#items.find((item) => item.path.length === path.length && isWithin(item.path, path));
  }

  #inlineAround(path: Path): Item | undefined {
    return this.#items.findLast((item) => item.path.length < path.length && isWithin(path, item.path));
  }

  #slice({ start, end }: Span): string {
    return this.#text.slice(start, end);
  }

  #lineBefore(start: number): string {
    return this.#text.slice(lineStart(this.#text, start - 1), start);
  }

  #ended(lines: string): string {
    return lines === "" || lines.endsWith("\n") ? lines : lines + this.#newLine;
  }
}

function isWithin(path: Path, outer: Path): boolean {
  return outer.every((step, index) => step === path[index]);
}

function inserted(at: number, text: string): Splice {
  return { start: at, end: at, text };
}
