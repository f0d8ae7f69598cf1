import type { Part } from "../messages.ts";

/** The trimmed words as one part, or no part if there are none. */
export function textParts(words = ""): Part[] {
  const text = words.trim();
  return text ? [{ type: "text", text }] : [];
}

/** Counts code points, so it never cuts a surrogate pair. */
export function firstCharacters(text: string, most: number): string {
  return [...text].slice(0, most).join("");
}

/** The start of a text on one line, as a chat list or a notification shows it. */
export function titleLine(words: string, most: number): string {
  return firstCharacters(words.replace(/\s+/g, " ").trim(), most).toWellFormed();
}
