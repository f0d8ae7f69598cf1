/** What the Bot API answers with `ok: false`. */
export class Refusal extends Error {
  constructor(
    readonly status,
    description,
    readonly parameters?,
  ) {
    super(description);
  }
}

export const badRequest = (reason, parameters?) => new Refusal(400, `Bad Request: ${reason}`, parameters);
export const tooManyRequests = (seconds) =>
  new Refusal(429, `Too Many Requests: retry after ${seconds}`, { retry_after: seconds });

const unparsable = (reason) => badRequest(`can't parse entities: ${reason}`);

const ENTITY_OF_TAG = new Map([
  ["b", "bold"],
  ["strong", "bold"],
  ["i", "italic"],
  ["em", "italic"],
  ["u", "underline"],
  ["ins", "underline"],
  ["s", "strikethrough"],
  ["strike", "strikethrough"],
  ["del", "strikethrough"],
  ["a", "text_link"],
  ["code", "code"],
  ["pre", "pre"],
  ["blockquote", "blockquote"],
  ["tg-spoiler", "spoiler"],
  ["span", "spoiler"],
  ["tg-emoji", "custom_emoji"],
  ["tg-time", "date_time"],
]);
const NAMED = { lt: "<", gt: ">", amp: "&", quot: '"' };

function decode(text) {
  return text.replace(/&(?:(lt|gt|amp|quot);|#(\d{1,6});|#x([\da-f]{1,5});)?|[<>]/gi, (match, name, decimal, hex) => {
    if (match.length === 1) throw unparsable(`Character "${match}" must be escaped`);
    return name
      ? NAMED[name.toLowerCase()]
      : String.fromCodePoint(decimal ? Number(decimal) : Number.parseInt(hex, 16));
  });
}

function openTag(name, attributeText, open) {
  const type = ENTITY_OF_TAG.get(name);
  if (!type) throw unparsable(`Unsupported start tag "${name}"`);
  if (!/^(\s+[\w-]+(="[^"]*")?)*\s*$/.test(attributeText)) throw unparsable(`Bad attribute in the tag "${name}"`);
  const attributes = Object.fromEntries(
    [...attributeText.matchAll(/([\w-]+)(?:="([^"]*)")?/g)].map(([, key, value = ""]) => [key, decode(value)]),
  );
  const parent = open.at(-1);
  if (name === "span" && attributes.class !== "tg-spoiler") throw unparsable('Tag "span" must have class "tg-spoiler"');
  if (name === "code" && parent?.name === "pre") {
    parent.entity.language = attributes.class?.replace(/^language-/, "");
    return { name };
  }
  if (parent?.name === "code" || parent?.name === "pre") throw unparsable("Code can't contain other entities");
  if (name === "blockquote" && open.some((tag) => tag.name === name)) throw unparsable("Quotes can't be nested");
  return { name, entity: name === "a" ? { type, url: attributes.href } : { type } };
}

/** Telegram's HTML, held to the letter of the reference: a bare `&`, `<` or `>` is refused. */
export function parseHtml(html) {
  const open = [];
  const entities = [];
  let text = "";
  let position = 0;
  for (const tag of html.matchAll(/<(\/?)([a-z][\w-]*)([^<>]*)>/gi)) {
    text += decode(html.slice(position, tag.index));
    position = tag.index + tag[0].length;
    const name = tag[2].toLowerCase();
    if (!tag[1]) {
      open.push({ ...openTag(name, tag[3], open), offset: text.length });
      continue;
    }
    const closed = open.pop();
    if (closed?.name !== name) throw unparsable(`Unmatched end tag "${name}"`);
    const length = text.length - closed.offset;
    if (closed.entity && length > 0) entities.push({ ...closed.entity, offset: closed.offset, length });
  }
  if (open.length > 0) throw unparsable(`Can't find end tag corresponding to start tag "${open.at(-1).name}"`);
  return { text: text + decode(html.slice(position)), entities: entities.sort((a, b) => a.offset - b.offset) };
}

/** The text and entities that users would see. Telegram drops the entities past 100 in silence; this refuses them. */
export function parseText({ text: source = "", parse_mode }, { mayBeEmpty = false } = {}) {
  if (!source.isWellFormed()) throw badRequest("text must be encoded in UTF-8");
  if (Buffer.byteLength(source) > 32768) throw badRequest("text is too long");
  if (parse_mode && parse_mode.toUpperCase() !== "HTML") throw badRequest("unsupported parse_mode");
  const { text, entities } = parse_mode ? parseHtml(source) : { text: source, entities: [] };
  if (!mayBeEmpty && !text.trim()) throw badRequest("message text is empty");
  if (text.length > 4096 && [...text].length > 4096) throw badRequest("message is too long");
  const linkData = entities.reduce((sum, entity) => sum + (entity.url?.length ?? 0), 0);
  if (entities.length > 100 || linkData > 9500) throw badRequest("ENTITIES_TOO_LONG");
  return { text, entities, html: source };
}

export function parseButtons(markup) {
  const buttons = markup?.inline_keyboard?.flat();
  for (const { text, callback_data, url } of buttons ?? []) {
    const bytes = Buffer.byteLength(callback_data ?? "");
    if (!text) throw badRequest("can't parse inline keyboard button: Text must be non-empty");
    if (!url && (bytes < 1 || bytes > 64)) throw badRequest("BUTTON_DATA_INVALID");
  }
  return buttons;
}

/** Only a PNG's dimensions are read. A JPEG is taken on trust. */
export function checkPhoto(bytes) {
  if (bytes.length > 10 * 2 ** 20) throw badRequest(`file of size ${bytes.length} bytes is too big for a photo`);
  if (bytes[0] === 0xff && bytes[1] === 0xd8) return;
  if (bytes.length < 24 || bytes.toString("latin1", 1, 4) !== "PNG") throw badRequest("IMAGE_PROCESS_FAILED");
  const [short, long] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)].sort((a, b) => a - b);
  if (short + long > 10000 || long > short * 20) throw badRequest("PHOTO_INVALID_DIMENSIONS");
}

/** One send a second in a chat, 20 a minute in a group and 30 a second in all, with short bursts let through. */
export function rateLimiter(now) {
  const buckets = new Map();
  return (chat) => {
    const limits = [
      [chat.id, chat.type === "private" ? 1000 : 3000, 5],
      ["bot", 1000 / 30, 35],
    ].map(([key, interval, burst]) => {
      const emptyAt = Math.max(buckets.get(key) ?? 0, now()) + interval;
      return { key, emptyAt, wait: emptyAt - now() - interval * burst };
    });
    const wait = Math.max(...limits.map((limit) => limit.wait));
    if (wait > 0) throw tooManyRequests(Math.ceil(wait / 1000));
    for (const { key, emptyAt } of limits) buckets.set(key, emptyAt);
  };
}
