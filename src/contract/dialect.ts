/**
 * How a platform spells formatting. Shared code parses Markdown once, splits it, and writes each part through these.
 * An argument named `inner` is already in the dialect. Every other one is untrusted text that must stay text.
 */
export interface Dialect {
  text(text: string): string;
  bold(inner: string): string;
  italic(inner: string): string;
  strike(inner: string): string;
  code(code: string): string;
  /** `url` is always http, https or mailto. */
  link(inner: string, url: string): string;
  heading(inner: string, level: number): string;
  /** Never nested. */
  quote(inner: string): string;
  /** `language` is empty or one plain word. */
  codeBlock(code: string, language: string): string;
  /** The bullet or number before a list item, indentation included, such as `"  - "` or `"2. "`. */
  listMarker(marker: string): string;
  /** The reader takes Markdown and acts on none of it, so a text that fits is passed on as it was written. */
  keepsSource?: boolean;
}
