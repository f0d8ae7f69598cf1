/** Shortens to at most `length` UTF-16 units, never inside a character. */
export function shorten(text: string, length: number): string {
  if (text.length <= length) return text;
  const kept = text.slice(0, length - 1);
  return `${kept.isWellFormed() ? kept : kept.slice(0, -1)}…`;
}

/** For text from outside that is printed among our own lines, where it must not move the cursor or fake a line. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]+/gu, " ");
}

/** Cuts text for a model to about `bytes` of UTF-8, never inside a character, and says so at its end. */
export function shortenBytes(text: string, bytes: number): string {
  const whole = Buffer.byteLength(text);
  if (whole <= bytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
  return `${text.slice(0, read)}\n[Cut off: ${whole - bytes} more bytes.]`;
}
