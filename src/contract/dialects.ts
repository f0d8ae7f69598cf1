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
  quote: (inner) => inner.replace(/^/gm, "> "),
  codeBlock: unchanged,
  listMarker: unchanged,
};

function fenceFor(code: string, shortest: number): string {
  const longestRun = (code.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
  return "`".repeat(Math.max(shortest, longestRun + 1));
}

/** CommonMark with strikethrough. */
export const markdownDialect: Dialect = {
  text: (text) => text.replace(/[\\`*_[\]<>~#|&]/g, "\\$&"),
  bold: (inner) => `**${inner}**`,
  italic: (inner) => `*${inner}*`,
  strike: (inner) => `~~${inner}~~`,
  code: (code) => {
    const fence = fenceFor(code, 1);
    return code.includes("`") ? `${fence} ${code} ${fence}` : `${fence}${code}${fence}`;
  },
  link: (inner, url) => `[${inner}](${url.replace(/[\\()]/g, "\\$&")})`,
  heading: (inner, level) => `${"#".repeat(level)} ${inner}`,
  quote: plainDialect.quote,
  codeBlock: (code, language) => `${fenceFor(code, 3)}${language}\n${code}\n${fenceFor(code, 3)}`,
  listMarker: unchanged,
};
