// What QQ makes of a request's content, and how it signs.
import { createPrivateKey, sign } from "node:crypto";

/** Thrown to refuse a call. The statuses are poor guides, as the real ones are. */
export class Refused {
  constructor(
    readonly code: number,
    readonly status = 400,
  ) {}
}

export function need(condition, code, status?) {
  if (!condition) throw new Refused(code, status);
}

export const MALFORMED = 22006;

export function signer(secret) {
  const seed = Buffer.from(secret.repeat(32)).subarray(0, 32);
  const key = Buffer.concat([Buffer.from("302e020100300506032b657004220420", "hex"), seed]);
  const privateKey = createPrivateKey({ key, format: "der", type: "pkcs8" });
  return (text) => sign(null, Buffer.from(text), privateKey).toString("hex");
}

// The worst case is assumed: tags are found before any Markdown is read, in code too and behind a backslash.
const TAGS = /<(qqbot-[\w-]+|@!?\w+|#\d+|emoji:\d+|faceType=)[^>]*>|@everyone|(?<!\\)!\[[^\]]*\]\(https?:[^)]*\)/g;

/** What a reader sees, and what else the message sets off: mentions, commands and fetched images. */
export function read(source, markdown, { links, longest }) {
  need(typeof source === "string" && source.trim() !== "" && source.isWellFormed(), MALFORMED);
  need(source.length <= longest, 40054007);
  need(links || !/[a-z\d]\.[a-z]{2}|:\/\/\d+\.\d/i.test(source), 304003);
  const effects = (source.match(TAGS) ?? []).filter((tag) => markdown || !tag.startsWith("!"));
  const block = (inner) => `${inner}\n`;
  const blocks = { paragraph: block, heading: block, listItem: block, html: () => "", image: () => "" };
  return { source, effects, text: markdown ? Bun.markdown.render(source, blocks).trimEnd() : source };
}

export function readKeyboard(keyboard) {
  const rows = keyboard.content?.rows;
  need(rows?.length <= 5 && rows.every(({ buttons }) => buttons?.length > 0 && buttons.length <= 5), 40034029);
  return rows
    .flatMap(({ buttons }) => buttons)
    .map(({ id, render_data: shown, action }) => {
      const labelled = [shown?.label, shown?.visited_label].every((label) => label && [...label].length <= 10);
      need(labelled && [0, 1].includes(shown.style) && typeof action?.data === "string", 305007);
      need([0, 1, 2].includes(action.type) && [0, 1, 2].includes(action.permission?.type), 305007);
      need(action.unsupport_tips, 305007);
      return { id, label: shown.label, data: action.data, type: action.type };
    });
}
