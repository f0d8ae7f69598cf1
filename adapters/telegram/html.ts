import type { Dialect } from "../../src/contract/index.ts";

const escaped = (text: string): string => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const attribute = (text: string): string => `"${escaped(text).replaceAll('"', "&quot;")}"`;

/** Telegram's HTML, which has no headings and no lists. */
export const htmlDialect: Dialect = {
  text: escaped,
  bold: (inner) => `<b>${inner}</b>`,
  italic: (inner) => `<i>${inner}</i>`,
  strike: (inner) => `<s>${inner}</s>`,
  code: (code) => `<code>${escaped(code)}</code>`,
  link: (inner, url) => `<a href=${attribute(url)}>${inner}</a>`,
  heading: (inner) => `<b>${inner}</b>`,
  quote: (inner) => `<blockquote>${inner}</blockquote>`,
  codeBlock: (code, language) =>
    language
      ? `<pre><code class=${attribute(`language-${language}`)}>${escaped(code)}</code></pre>`
      : `<pre>${escaped(code)}</pre>`,
  listMarker: (marker) => escaped(marker.replace("-", "•")),
};
