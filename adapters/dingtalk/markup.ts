import { titleLine } from "../../src/contract/helpers/index.ts";
import { type Content, type Dialect, markdownDialect } from "../../src/contract/index.ts";

const TITLE_LENGTH = 30;
const REFERENCES: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;" };

/** A client may make a link of a bare address, and these schemes are commands to it. */
export function withoutCommands(text: string): string {
  return text.replace(/(?:dtmd|dingtalk)(?=:\/)/gi, "$&\u200b");
}

/**
 * Code is not among the Markdown that messages promise, and clients have drawn the HTML inside it. It has no escapes,
 * so an invisible space breaks whatever could become a tag, an image, a link or a command to the client.
 */
function disarmed(code: string): string {
  return withoutCommands(code).replace(/<(?=[a-z/!?])|!(?=\[)|\](?=\()/gi, "$&\u200b");
}

export const dialect: Dialect = {
  ...markdownDialect,
  text: (text) =>
    markdownDialect
      .text(withoutCommands(text))
      .replace(/\\(.)/g, (pair, escaped: string) => REFERENCES[escaped] ?? pair),
  code: (code) => markdownDialect.code(disarmed(code)),
  codeBlock: (code, language) => markdownDialect.codeBlock(disarmed(code), language),
  link: (inner, url) => `[${inner}](${url.replace(/[ <>"()[\]\\]/g, (c) => `%${c.charCodeAt(0).toString(16)}`)})`,
};

const QUOTED = /^(?:> ?)?/;
const FENCE = /^ *(?:(?:-|\d+[.)]) +)*(`{3,})[^`]*$/;
const HEADING = /^ *#/;
const LIST_ITEM = /^ *(?:-|\d+[.)]) /;

/** DingTalk runs a paragraph's lines together unless each break is spelled out. */
function withBreaks(markup: string, spell: (quoteMark: string) => string): string {
  let written = "";
  let openFence: string | undefined;
  let proseUnder: string | undefined;
  for (const line of markup.split("\n")) {
    const quoteMark = QUOTED.exec(line)?.[0] ?? "";
    const rest = line.slice(quoteMark.length);
    const fence = FENCE.exec(rest)?.[1];
    const isProse = !openFence && !fence && rest.trim() !== "" && !HEADING.test(rest);
    const continues = isProse && proseUnder === quoteMark && !LIST_ITEM.test(rest);
    written += continues ? spell(quoteMark) + rest : `\n${line}`;
    proseUnder = isProse ? quoteMark : undefined;
    openFence = openFence === fence ? undefined : (openFence ?? fence);
  }
  return written.slice(1);
}

/** The title is the line that the chat list and notifications show. */
export function markdownMessage(markup: string): { title: string; text: string } {
  const opening = markup.slice(0, TITLE_LENGTH * 10).replace(/\]\(\S*|&\w+;|^ *[#>-]+|[\\*~`<>[\]]/gm, "");
  const title = titleLine(opening, TITLE_LENGTH) || "…";
  return { title, text: withBreaks(markup, (quoteMark) => `  \n${quoteMark}  `) };
}

export function cardText({ text, format }: Content): string {
  return withBreaks(format === "markup" ? text : dialect.text(text), () => "<br>");
}
