// What Lark accepts as a message or card, and what a reader then sees.

export class Refused extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function demand(condition, code, message) {
  if (!condition) throw new Refused(code, message);
}

export function parseJson(text, code = 230001) {
  demand(typeof text === "string", code, "the content must be a string");
  try {
    return JSON.parse(text);
  } catch {
    // As the real service does, it repeats what it was sent.
    throw new Refused(code, `the content is not JSON: ${text}`);
  }
}

const MENTION = /<at\s[^>]*>/gi;

/** `mentionsInCode` is the worst that the docs allow: a mention is found before the Markdown is read. */
function readMarkdown(source, seen, { mentionsInCode }) {
  const block = (inner) => `${inner}\n`;
  const text = Bun.markdown.render(source, {
    paragraph: block,
    heading: block,
    listItem: block,
    table(inner) {
      seen.tables++;
      return inner;
    },
    link(inner, { href }) {
      seen.links.push(href);
      return inner;
    },
    image(_, { src }) {
      demand(src.startsWith("img_"), 200570, "card contains invalid image keys");
      return "";
    },
  });
  const html = Bun.markdown.html(source);
  seen.mentions.push(...((mentionsInCode ? source : html).match(MENTION) ?? []));
  // A tag is acted on, and so is not shown.
  const tags = html === Bun.markdown.html(source, { noHtmlBlocks: true, noHtmlSpans: true }) ? undefined : /<[^>]*>/g;
  return (tags ? text.replace(tags, "") : text).trimEnd();
}

const nothingSeen = () => ({ text: "", mentions: [], links: [], buttons: [], tables: 0 });

export function readCard(json, rules) {
  const card = parseJson(json, 230099);
  demand(Buffer.byteLength(json) <= 30_000, 200860, "card content exceeds the limit");
  demand(card.schema === "2.0" && card.body?.elements?.length > 0, 230099, "ErrCode: 200621; parse card json err");
  demand(card.body.elements.length <= 200, 300305, "too many elements");
  demand(card.config?.update_multi !== false, 230099, "ErrCode: 200621; update_multi must be true");
  const seen = nothingSeen();
  const texts = card.body.elements.flatMap((element) => {
    if (element.tag === "markdown") return readMarkdown(element.content, seen, rules);
    demand(["div", "button"].includes(element.tag) && element.text?.tag === "plain_text", 230099, "ErrCode: 200861");
    if (element.tag === "div") return element.text.content;
    const { value } = element.behaviors.find(({ type }) => type === "callback");
    seen.buttons.push({ label: element.text.content, value });
    return [];
  });
  demand(seen.tables <= rules.mostTables, 230099, "ErrCode: 11310; ErrMsg: card table number over limit");
  const { streaming_mode: streaming = false, summary, update_multi: shared } = card.config ?? {};
  return { ...seen, text: texts.join("\n"), streaming, summary: summary?.content, shared };
}

function readPost(json, rules) {
  const rows = Object.values(parseJson(json))[0]?.content;
  demand(Array.isArray(rows) && rows.length > 0, 230001, "invalid post");
  const seen = nothingSeen();
  const read = ({ tag, text }) => {
    demand((tag === "md" || tag === "text") && text, 230001, "invalid post element");
    return tag === "md" ? readMarkdown(text, seen, rules) : text;
  };
  const text = rows.map((row) => row.map(read).join("")).join("\n");
  demand(
    seen.links.every((href) => /^https?:/.test(href)),
    230001,
    "invalid href",
  );
  return { ...seen, text };
}

const MESSAGE_TYPE_OF = { opus: "audio", mp4: "media", image: "image" };

export function readMessage(type, json, rules, uploads) {
  if (type === "interactive") return readCard(json, rules);
  if (type === "post") return readPost(json, rules);
  const { text, image_key, file_key } = parseJson(json);
  if (type === "text")
    return { ...nothingSeen(), text: text.replace(MENTION, ""), mentions: text.match(MENTION) ?? [] };
  const file = uploads.get(type === "image" ? image_key : file_key);
  demand(file, 230001, "invalid key");
  demand(type === (MESSAGE_TYPE_OF[file.type] ?? "file"), 230055, "the upload's type does not match the message's");
  return { ...nothingSeen(), file };
}
