import type { Dialect } from "../../contract/index.ts";

export type Style =
  | { kind: "bold" | "italic" | "strike" | "code" | "quote" | "marker" }
  | { kind: "link"; url: string }
  | { kind: "heading"; level: number }
  | { kind: "codeBlock"; language: string };

export interface Span {
  style: Style;
  start: number;
  end: number;
  /** In order, and never overlapping. */
  children: Span[];
}

/** What the reader sees, with the styles laid over it, so that any slice can be written by itself. */
export interface Document {
  text: string;
  spans: Span[];
}

export interface Written {
  markup: string;
  /** How many styled ranges it holds. */
  styles: number;
}

/** The index of the first span that ends after `offset`. */
function firstEndingAfter(spans: Span[], offset: number): number {
  let low = 0;
  let high = spans.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((spans[middle] as Span).end > offset) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The innermost style of the character at `offset`. */
export function styleAt(spans: Span[], offset: number): Style | undefined {
  const span = spans[firstEndingAfter(spans, offset)];
  return span && span.start <= offset ? (styleAt(span.children, offset) ?? span.style) : undefined;
}

/** Writes a slice in a dialect. Styles that the slice cuts through are closed and reopened. */
export function writeSlice({ text, spans }: Document, start: number, end: number, dialect: Dialect): Written {
  let styles = 0;

  function writeRange(within: Span[], from: number, to: number): string {
    let markup = "";
    let done = from;
    for (let index = firstEndingAfter(within, from); index < within.length; index++) {
      const span = within[index] as Span;
      if (span.start >= to) break;
      let left = Math.max(span.start, from);
      let right = Math.min(span.end, to);
      const content = text.slice(left, right);
      const { kind } = span.style;
      if (content.trim() === "" || (kind === "marker" && right < span.end)) continue;
      if (kind !== "code" && kind !== "codeBlock" && kind !== "marker" && kind !== "quote") {
        // Markdown and its relatives ignore emphasis that starts or ends with a space.
        left = right - content.trimStart().length;
        right -= content.length - content.trimEnd().length;
      }
      if (left > done) markup += dialect.text(text.slice(done, left));
      markup += writeSpan(span, left, right);
      if (kind !== "marker") styles++;
      done = right;
    }
    return done < to ? markup + dialect.text(text.slice(done, to)) : markup;
  }

  function writeSpan({ style, children }: Span, from: number, to: number): string {
    switch (style.kind) {
      case "marker":
        return dialect.listMarker(text.slice(from, to));
      case "code":
        return dialect.code(text.slice(from, to));
      case "codeBlock":
        return dialect.codeBlock(text.slice(from, to), style.language);
      case "link":
        return dialect.link(writeRange(children, from, to), style.url);
      case "heading":
        return dialect.heading(writeRange(children, from, to), style.level);
      default:
        return dialect[style.kind](writeRange(children, from, to));
    }
  }

  const markup = writeRange(spans, start, end);
  return { markup, styles };
}

/** Collects text and turns the styles of each piece into nested spans. */
export class DocumentBuilder {
  readonly document: Document = { text: "", spans: [] };
  private readonly open: Span[] = [];

  /** `styles` go from the outside in. One that the piece before also had, as the same object, carries on. */
  add(text: string, styles: readonly Style[]): void {
    if (text === "") return;
    const start = this.document.text.length;
    const end = start + text.length;
    this.document.text += text;
    let siblings = this.document.spans;
    for (const [depth, style] of styles.entries()) {
      let span = this.open[depth];
      if (span?.style !== style) {
        span = { style, start, end, children: [] };
        siblings.push(span);
        this.open.length = depth;
        this.open.push(span);
      }
      span.end = end;
      siblings = span.children;
    }
    this.open.length = styles.length;
  }
}
