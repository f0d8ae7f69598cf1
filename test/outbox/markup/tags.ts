import type { Dialect } from "../../../src/contract/index.ts";

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const CHARACTERS = Object.fromEntries(Object.entries(ENTITIES).map(([character, entity]) => [entity, character]));
const escaped = (text) => text.replace(/[&<>"]/g, (character) => ENTITIES[character]);

export const tagDialect: Dialect = {
  text: escaped,
  bold: (inner) => `<b>${inner}</b>`,
  italic: (inner) => `<i>${inner}</i>`,
  strike: (inner) => `<s>${inner}</s>`,
  code: (code) => `<code>${escaped(code)}</code>`,
  link: (inner, url) => `<a "${escaped(url)}">${inner}</a>`,
  heading: (inner) => `<b>${inner}</b>`,
  quote: (inner) => `<q>${inner}</q>`,
  codeBlock: (code, language) => `<pre "${language}">${escaped(code)}</pre>`,
  listMarker: (marker) => marker.replace("-", "•"),
};

/** Reads `tagDialect` as a strict platform would. `styled` pairs each visible character with the tags around it. */
export function parseTags(markup: string) {
  const token = /<(\/?)(b|i|s|code|a|q|pre)(?: "([^"<>]*)")?>|(&(?:amp|lt|gt|quot);|[^&<>"])/uy;
  const open = [];
  const styled = [];
  let text = "";
  let styles = 0;
  while (token.lastIndex < markup.length) {
    const match = token.exec(markup);
    if (!match) throw new Error(`stray character in ${markup}`);
    const [, closing, tag, attribute, written] = match;
    if (written) {
      const character = CHARACTERS[written] ?? written;
      text += character;
      if (character.trim()) styled.push({ character, tags: open.map((entry) => entry.whole).join("") });
    } else if (closing) {
      const opened = open.pop();
      if (opened?.tag !== tag) throw new Error(`</${tag}> closes nothing in ${markup}`);
      if (opened.from === styled.length) throw new Error(`blank <${tag}> in ${markup}`);
    } else {
      const isCode = (name) => name === "code" || name === "pre";
      if (open.some((outer) => outer.tag === tag || isCode(outer.tag) || (isCode(tag) && outer.tag !== "q"))) {
        throw new Error(`<${tag}> may not nest here in ${markup}`);
      }
      if (tag === "a" && !/^(https?|mailto):/i.test(attribute)) throw new Error(`unsafe link in ${markup}`);
      open.push({ tag, whole: match[0], from: styled.length });
      styles++;
    }
  }
  if (open.length > 0) throw new Error(`unclosed tag in ${markup}`);
  return { text, styled, styles };
}
