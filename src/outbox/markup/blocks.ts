import { readLines } from "./lines.ts";

/**
 * For text that is still streaming: the largest offset past `from` at which both sides render as they would together,
 * whatever arrives next, or `from` if there is none. `from` must be 0 or an earlier result.
 */
export function lastBlockBreak(source: string, from: number): number {
  let found = from;
  let afterBlank = false;
  /** Whether an indented line would belong to the block above it. */
  let continuable = false;
  let lastNumber: string | undefined;

  for (const { start, text, kind, depth, markers } of readLines(source, from)) {
    const atMargin = /^[^ \t]/.test(text);
    const number = /^\d/.test(markers[0] ?? "") && markers.length === depth ? markers[0] : undefined;
    // Items that all say "1." are counted up, which only works while they stay together.
    const mayRepeatNumber =
      lastNumber !== undefined &&
      (number === lastNumber || (start + text.length === source.length && lastNumber.startsWith(text)));
    if (afterBlank && (!continuable || (atMargin && !mayRepeatNumber))) found = start;

    afterBlank = kind === "blank";
    if (afterBlank) continue;
    continuable = depth > 0 || kind === "indented";
    if (markers.length === depth) lastNumber = number;
  }
  return found;
}
