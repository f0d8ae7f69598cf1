import { titleLine } from "../../src/contract/helpers/index.ts";
import {
  type Content,
  type Conversation,
  type Dialect,
  markdownDialect,
  type OutgoingMessage,
  plainDialect,
} from "../../src/contract/index.ts";

export const STREAMED_ELEMENT = "answer";
const SUMMARY_LENGTH = 60;

/** Code has no escapes, and Lark does not promise to ignore a mention there, so an invisible space breaks the tag. */
const withoutMentions = (code: string): string => code.replace(/<(?=at\b)/gi, "<\u200b");

/** A card's Markdown, whose documented escapes are character references and not backslashes. */
export const cardDialect: Dialect = {
  ...markdownDialect,
  text: (text) => markdownDialect.text(text).replace(/\\(.)/g, (_, escaped: string) => `&#${escaped.charCodeAt(0)};`),
  code: (code) => markdownDialect.code(withoutMentions(code)),
  codeBlock: (code, language) => markdownDialect.codeBlock(withoutMentions(code), language),
  link: (inner, url) =>
    /^https?:/i.test(url)
      ? markdownDialect.link(inner, url.replace(/[<>"]/g, encodeURIComponent))
      : plainDialect.link(inner, cardDialect.text(url)),
  // The first levels are drawn far too large for a chat.
  heading: (inner, level) => markdownDialect.heading(inner, level === 1 ? 4 : 5),
};

export function markdownOf({ text, format }: Content): string {
  return format === "markup" ? text : cardDialect.text(text);
}

/** The line that the chat list and notifications show. */
function summaryOf({ text, format }: Content): string {
  const start = text.slice(0, SUMMARY_LENGTH * 10);
  const block = (inner: string): string => `${inner} `;
  const words =
    format === "plain" ? start : Bun.markdown.render(start, { paragraph: block, heading: block, listItem: block });
  return titleLine(words.replace(/[<>]/g, " "), SUMMARY_LENGTH);
}

function card(content: Content, streaming: boolean, elements: object[]): string {
  const config = { update_multi: true, streaming_mode: streaming, summary: { content: summaryOf(content) } };
  return JSON.stringify({ schema: "2.0", config, body: { elements } });
}

export function streamingCard(content: Content): string {
  return card(content, true, [{ tag: "markdown", element_id: STREAMED_ELEMENT, content: markdownOf(content) }]);
}

/** A press does not say what kind of chat or which thread it came from, so each button carries both. */
export function finalCard(message: OutgoingMessage, { kind, thread }: Conversation): string {
  const { text, format, buttons = [] } = message;
  const plainText = (content: string): object => ({ tag: "plain_text", content });
  return card(message, false, [
    format === "markup" ? { tag: "markdown", content: text } : { tag: "div", text: plainText(text) },
    ...buttons.map(({ label, value }) => ({
      tag: "button",
      text: plainText(label),
      behaviors: [{ type: "callback", value: { value, kind, thread } }],
    })),
  ]);
}

/** Plain words go as a post, since a `text` message would act on the tags in them. */
export function post({ text, format }: Content): string {
  return JSON.stringify({ zh_cn: { content: [[{ tag: format === "markup" ? "md" : "text", text }]] } });
}
