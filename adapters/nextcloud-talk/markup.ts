import { type Dialect, markdownDialect } from "../../src/contract/index.ts";

// Talk looks for mentions in the raw text, code and addresses included, and has no escape for them.
// This is an @ where one can begin. The server trims NUL as if it were a space.
const MENTION = /(?<=^|[\s\0@.'-])@(?!\s)/g;
// An invisible character spoils code that is copied, so there only what would notify a crowd gets one.
const MASS_MENTION = new RegExp(`${MENTION.source}(?="?all(?![\\w@.'-])|"(?:federated_)?(?:group|team)/)`, "gi");
const DISARMED = "@\u2060";

export const talkDialect: Dialect = {
  ...markdownDialect,
  // Talk drops the first of two slashes that open a message.
  text: (text) => markdownDialect.text(text.replace(MENTION, DISARMED)).replace(/^\/\//, "\\//"),
  code: (code) => markdownDialect.code(code.replace(MASS_MENTION, DISARMED)),
  codeBlock: (code, language) => markdownDialect.codeBlock(code.replace(MASS_MENTION, DISARMED), language),
  link: (inner, url) => markdownDialect.link(inner, url.replace(MENTION, "%40")),
};
