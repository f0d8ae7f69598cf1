import { type Dialect, markdownDialect, plainDialect } from "../../src/contract/index.ts";

/*
 * WeChat reads every text as Markdown, and shows backslashes and character references as they are. A bare `<` hides
 * the rest of its line, and `_` vanishes even inside a word. So syntax becomes its full-width twin.
 */
const SYNTAX = /[<`*_]|~{2,}|#(?<=^[ \t]*#)(?=#*\s)|>(?<=^[ \t]*>)/gm;
const ADDRESS = /(https?:\/\/[!-;=?-_a-~]+)/i;
// Without this bracket there is no link, image or definition. The next piece of text might complete one.
const LINK_JOINT = /\](?=[(:]|$)/g;
const CJK = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u;
const DEEPEST_HEADING = 4;
const FULL_WIDTH_OFFSET = 0xfee0;

function widen(syntax: string): string {
  return syntax.replace(/./g, (character) => String.fromCharCode(character.charCodeAt(0) + FULL_WIDTH_OFFSET));
}

function percentEncode(syntax: string): string {
  return syntax.replace(/./g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** An address is encoded instead, so that it still opens. */
function text(words: string): string {
  return words
    .split(ADDRESS)
    .map((piece, index) => piece.replace(SYNTAX, index % 2 === 1 ? percentEncode : widen))
    .join("")
    .replace(LINK_JOINT, "]\u200b");
}

export const dialect: Dialect = {
  ...markdownDialect,
  text,
  // WeChat cannot slant these scripts.
  italic: (inner) => (CJK.test(inner) ? inner : markdownDialect.italic(inner)),
  // Nothing says that WeChat knows longer fences, so what would close the usual one is disarmed.
  code: (code) => markdownDialect.code(code.replace(/`/g, widen)),
  codeBlock: (code, language) => markdownDialect.codeBlock(code.replace(/`{3,}/g, widen), language),
  // A Markdown link loses its address.
  link: (inner, url) => plainDialect.link(inner, text(url)),
  heading: (inner, level) => markdownDialect.heading(inner, Math.min(level, DEEPEST_HEADING)),
};
