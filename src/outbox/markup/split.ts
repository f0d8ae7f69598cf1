import { type Document, styleAt } from "./document.ts";

/** Writes a slice, or gives undefined if it does not fit. */
export type Attempt<Part> = (start: number, end: number) => Part | undefined;

/** Each matches up to a place to cut, best first: paragraph, line, sentence, clause, word. */
const BREAKS = [
  /\n\r?\n/g,
  /\n/g,
  /[.!?…؟।]["'”’)\]]{0,3}[ \t]|[。！？]{1,3}[”’」』）】》]{0,3}/g,
  /[，、；：]/g,
  /[ \t\n\u3000]/g,
];
const ANY_BREAK = /[ \t\n\u3000，、；：。！？]/g;
const EXTENDS_GRAPHEME = /^[\p{M}\p{Grapheme_Extend}\p{Emoji_Modifier}\u0e33\u0eb3\u200d]/u;
/** Two of these side by side are always two graphemes. */
const SIMPLE_PAIR = /^[ -~\u00c0-\u02af\u0400-\u0482\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3]{2}$/;
/** A last part shorter than this share of the one before takes some text from it. */
const SMALLEST_TAIL = 1 / 8;

/** Made on first use: its tables cost 4 MiB. */
let graphemes: Intl.Segmenter | undefined;

const codePointEnd = (text: string, at: number): number => at + ((text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1);
const codePointStart = (text: string, at: number): number => (codePointEnd(text, at - 1) > at ? at - 1 : at);
const extendsGrapheme = (text: string, at: number): boolean => EXTENDS_GRAPHEME.test(text.slice(at, at + 2));

/** The last grapheme boundary up to `end`, which may be `start`. */
function graphemeStart(text: string, start: number, end: number): number {
  if (end === start || end === text.length || SIMPLE_PAIR.test(text.slice(end - 1, end + 1))) return end;
  graphemes ??= new Intl.Segmenter();
  return start + (graphemes.segment(text.slice(start, end + 2)).containing(end - start)?.index ?? 0);
}

/** The last cut in `from`..`end` that `pattern` offers. Space after `end` is dropped, so it counts as fitting. */
function lastBreak({ text, spans }: Document, pattern: RegExp, from: number, end: number): number | undefined {
  for (const match of [...text.slice(from, end + 2).matchAll(pattern)].reverse()) {
    const at = from + match.index;
    const cut = at + match[0].trimEnd().length;
    if (cut > end || cut === from || extendsGrapheme(text, at + match[0].length)) continue;
    if (styleAt(spans, cut - 1)?.kind !== "marker") return cut;
  }
  return undefined;
}

/** The best place to end a part that has room up to `end`, or `start` if not one grapheme fits. */
function bestCut(document: Document, start: number, end: number): number {
  const { text } = document;
  const room = end - start;
  for (const pattern of BREAKS) {
    const cut = lastBreak(document, pattern, start + (room >> 1), end);
    if (cut !== undefined) return cut;
  }
  // A short part is worth it only if that keeps a long word, such as an address, in one piece.
  const early = lastBreak(document, ANY_BREAK, start, end);
  if (early !== undefined) {
    const reach = early + room + 1;
    if (reach >= text.length || text.slice(end, reach + 1).search(ANY_BREAK) >= 0) return early;
  }
  return graphemeStart(text, start, end);
}

/** About the furthest end that fits. Searching outward from `guess` keeps the cost in step with the part's size. */
function furthestEnd(text: string, start: number, guess: number, fits: (end: number) => boolean): number {
  let low = start;
  let high = Math.min(text.length, start + guess);
  while (fits(codePointStart(text, high))) {
    if (high === text.length) return high;
    low = high;
    high = Math.min(text.length, start + 2 * (high - start));
  }
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (fits(codePointStart(text, middle))) low = middle;
    else high = middle;
  }
  return codePointStart(text, low);
}

function trimmedEnd(text: string, start: number, end: number): number {
  return start + text.slice(start, end).trimEnd().length;
}

function nextPart<Part>(
  document: Document,
  start: number,
  guess: number,
  attempt: Attempt<Part>,
  cutAt: (end: number) => number,
): [Part, number] | undefined {
  const { text } = document;
  let end = furthestEnd(text, start, guess, (to) => to === start || attempt(start, to) !== undefined);
  // Less text can need more markup, as when a link no longer shows its own address, so the cut is tried again.
  for (; end > start; end = codePointStart(text, start + ((end - start) >> 1))) {
    const cut = trimmedEnd(text, start, end === text.length ? end : cutAt(end));
    const part = cut > start ? attempt(start, cut) : undefined;
    if (part !== undefined) return [part, cut];
  }
  return undefined;
}

/**
 * Cuts a document into non-blank parts. Only white space at the cuts is dropped. `unstyled` writes what is too large
 * with its styles, and `force` a code point that is too large by itself.
 */
export function split<Part>(
  whole: Document,
  size: number,
  writers: { styled: Attempt<Part>; unstyled: Attempt<Part>; force: (start: number, end: number) => Part },
): Part[] {
  const document = { ...whole, text: whole.text.trimEnd() };
  const { text, spans } = document;
  const parts: Part[] = [];
  const visible = /\S/g;
  let guess = Math.max(1, size);

  for (let done = 0; done < text.length;) {
    visible.lastIndex = done;
    const first = visible.exec(text)?.index ?? done;
    const take = (start: number, attempt: Attempt<Part>): [Part, number] | undefined =>
      nextPart(document, start, guess, attempt, (end) => {
        const tail = Math.floor((end - start) * SMALLEST_TAIL);
        return bestCut(document, start, codePointStart(text, Math.min(end, text.length - tail)));
      });
    const lineStart = done + text.slice(done, first).lastIndexOf("\n") + 1;
    const startsLine = lineStart > done || done === 0;
    // In styled prose, indentation at the top of a message would be read as code.
    const keepsIndent = startsLine && (spans.length === 0 || styleAt(spans, first)?.kind === "codeBlock");
    const start = keepsIndent ? lineStart : first > done && extendsGrapheme(text, first) ? first - 1 : first;

    const [part, end] = (start < first ? take(start, writers.styled) : undefined) ??
      take(first, writers.styled) ??
      take(first, writers.unstyled) ??
      nextPart(document, first, guess, writers.unstyled, (to) => to) ?? [
        writers.force(first, codePointEnd(text, first)),
        codePointEnd(text, first),
      ];
    parts.push(part);
    guess = 2 * (end - start);
    done = end;
  }
  return parts;
}
