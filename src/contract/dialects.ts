import type { Dialect } from "./dialect.ts";

const unchanged = (text: string): string => text;

/** No markup at all. Links keep their address, since nothing else would show it. */
export const plainDialect: Dialect = {
  text: unchanged,
  bold: unchanged,
  italic: unchanged,
  strike: unchanged,
  code: unchanged,
  link: (inner, url) => (inner === url || `mailto:${inner}` === url ? inner : `${inner} (${url})`),
  heading: unchanged,
  quote: (inner) => `> ${inner.replaceAll("\n", "\n> ")}`,
  codeBlock: unchanged,
  listMarker: unchanged,
};

function fenceFor(code: string, shortest: number): string {
  const longestRun = (code.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  return "`".repeat(Math.max(shortest, longestRun + 1));
}

/** Whatever could be read as markup where it stands. The rest is left alone, so that bare addresses stay clickable. */
const MARKDOWN_SYNTAX = new RegExp(
  [
    /[\\`*[\]<>~|]/,
    /(?<![A-Za-z\d])_|_(?![A-Za-z\d])/,
    /&(?=#?\w{1,32};)/,
    /#(?<!\S#)/,
    /[-+=](?<=^[ \t]*.)/,
    /[.)](?=\s|$)(?<=^[ \t]*\d{1,9}.)/,
    /!$/, // A link may follow, and would become an image.
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "gm",
);

/** CommonMark with strikethrough. */
export const markdownDialect: Dialect = {
  text: (text) => text.replace(MARKDOWN_SYNTAX, "\\$&"),
  bold: (inner) => `**${inner}**`,
  italic: (inner) => `*${inner}*`,
  strike: (inner) => `~~${inner}~~`,
  code: (code) => {
    const fence = fenceFor(code, 1);
    // A reader strips one space from each end when both have one.
    const padding = code.includes("`") || (code.startsWith(" ") && code.endsWith(" ")) ? " " : "";
    return fence + padding + code + padding + fence;
  },
  link: (inner, url) => `[${inner}](${url.replace(/[\\()]/g, "\\$&")})`,
  heading: (inner, level) => `${"#".repeat(level)} ${inner}`,
  quote: plainDialect.quote,
  codeBlock: (code, language) => `${fenceFor(code, 3)}${language}\n${code}\n${fenceFor(code, 3)}`,
  listMarker: unchanged,
};
