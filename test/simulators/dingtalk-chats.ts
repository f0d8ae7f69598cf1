// What DingTalk's chats hold and show: people, session webhooks, messages and cards.

/** A refusal on the API host, or with a number for its code, on the older one. */
export class Refused extends Error {
  constructor(
    readonly code,
    readonly status = typeof code === "number" ? 200 : 400,
  ) {
    super(String(code));
  }
}

export function demand(condition, code, status?) {
  if (!condition) throw new Refused(code, status);
}

const MOST_PARAM_BYTES = 15_000;
const FIELDS = {
  sampleText: ["content"],
  sampleMarkdown: ["title", "text"],
  sampleImageMsg: ["photoURL"],
  sampleFile: ["mediaId", "fileName", "fileType"],
};
const BREAK = "\ue000";

/**
 * What a reader sees of Markdown, and in `active` whatever it made the client fetch, draw or link to. Lines run
 * together unless a message has spaces round the break, or a card has `<br>`. With `fences` off, code is not known.
 */
export function render(markdown, { card = false, fences = true } = {}) {
  const active = [];
  const block = (inner) => `${inner}\n\n`;
  const prose = (inner) => inner.replaceAll("\n", " ").replaceAll(BREAK, "\n");
  const marked = markdown.replace(card ? /<br>/g : / {2}\n(?:> ?)? {2}/g, BREAK);
  const source = fences ? marked : marked.replace(/(?<!\\)`/g, "");
  active.push(
    ...(source.replace(fences ? /^(`{3,})[\s\S]*?\1|(`+).*?\2/gm : /$^/, "").match(/<\/?[a-z][^>]*>/gi) ?? []),
  );
  const text = Bun.markdown.render(source, {
    paragraph: (inner) => block(prose(inner)),
    heading: block,
    code: (inner) => block(inner.replace(/\n$/, "")),
    listItem: (inner) => `${inner.trim().replaceAll(BREAK, "\n")}\n`,
    list: (inner) => `\n${inner}\n`,
    link(inner, { href }) {
      active.push(href);
      return inner;
    },
    image(_, { src }) {
      active.push(`image ${src}`);
      return "";
    },
  });
  return { text: text.replace(/\n{3,}/g, "\n\n").trim(), active };
}

export function chatsOf({ robotCode, templates, records, fences, events }) {
  const byId = new Map();
  const cards = new Map();
  const uploads = new Map();
  let serial = 0;

  function show(chat, fields) {
    const message = { chat: chat.name, id: `key+${++serial}/=`, mentions: [], active: [], ...fields };
    if (records) chat.messages.push(message);
    events.emit("shown", message);
    return message;
  }

  const withStaffId = (staffId) => {
    const chat = byId.get(`1 ${staffId}`);
    return chat?.hasStaffId ? chat : undefined;
  };

  function contentOf({ msgKey, msgParam }) {
    demand(msgKey in FIELDS, "invalidParameter.msgKey.invalid");
    demand(typeof msgParam === "string", "invalidParameter.msgParam.invalid");
    demand(Buffer.byteLength(msgParam) <= MOST_PARAM_BYTES, "invalidParameter.msgParam.tooLong");
    const fields = JSON.parse(msgParam);
    for (const name of FIELDS[msgKey]) demand(fields[name] && typeof fields[name] === "string", `miss.param.${name}`);
    if (msgKey === "sampleText") return { type: "text", text: fields.content };
    if (msgKey === "sampleMarkdown")
      return { type: "markdown", title: fields.title, ...render(fields.text, { fences }) };
    const upload = uploads.get(fields.photoURL ?? fields.mediaId);
    demand(upload?.type === (fields.photoURL ? "image" : "file"), "invalidParameter.msgParam.invalid");
    return { ...upload, ...fields, text: "" };
  }

  const checkRobot = (code) => demand(code === robotCode, "invalidParameter.robotCode.notExsit");

  function cardOf({ outTrackId }) {
    demand(cards.has(outTrackId), "param.cardNotExist");
    return cards.get(outTrackId);
  }

  function setValues(card, values) {
    for (const value of Object.values(values)) demand(typeof value === "string", "param.invalid");
    Object.assign(card.values, values);
    const wasLoading = card.message.loading;
    Object.assign(card.message, render(card.values[card.key] ?? "", { card: true }), {
      loading: !["3", "5"].includes(card.values.flowStatus),
    });
    if (wasLoading && !card.message.loading) events.emit("shown", card.message);
  }

  return {
    checkRobot,
    uploads,

    /** `name` is a person's staff id, or a group's conversation id. */
    open(type, name, hasStaffId = true) {
      const conversationId = type === "1" ? `cid+${btoa(encodeURIComponent(name))}/==` : name;
      return byId.getOrInsertComputed(`${type} ${name}`, () => ({ name, conversationId, hasStaffId, messages: [] }));
    },
    messages: (name) => (byId.get(`1 ${name}`) ?? byId.get(`2 ${name}`))?.messages ?? [],

    postByWebhook(chat, { msgtype, text, markdown, at }) {
      demand(msgtype === "text" ? text?.content : msgtype === "markdown" && markdown?.title && markdown.text, 400105);
      const written = text?.content ?? markdown.text;
      const named = (at?.atUserIds ?? []).filter((id) => written.includes(`@${id}`));
      const words = named.reduce((rest, id) => rest.replace(new RegExp(`\\s*@${RegExp.escape(id)}$`), ""), written);
      const content = text ? { text: words } : { title: markdown.title, ...render(words, { fences }) };
      show(chat, { via: "webhook", type: msgtype, mentions: at?.isAtAll ? ["all"] : named, ...content });
    },

    sendToPeople(body) {
      checkRobot(body.robotCode);
      demand(body.userIds?.length > 0 && body.userIds.length <= 100, "miss.param.userIds");
      const content = contentOf(body);
      const sent = body.userIds
        .flatMap((id) => withStaffId(id) ?? [])
        .map((chat) => show(chat, { via: "api", ...content }));
      const invalidStaffIdList = body.userIds.filter((id) => !withStaffId(id));
      return { processQueryKey: sent[0]?.id ?? "key+none", invalidStaffIdList, flowControlledStaffIdList: [] };
    },

    sendToGroup(body) {
      checkRobot(body.robotCode);
      const chat = byId.get(`2 ${body.openConversationId}`);
      demand(chat, "bot.forbidden.sendMessage");
      return { processQueryKey: show(chat, { via: "api", ...contentOf(body) }).id };
    },

    createAndDeliver(body) {
      const { outTrackId, cardTemplateId, openSpaceId, cardData } = body;
      demand(cardTemplateId in templates, "param.templateNotExist");
      demand(outTrackId && outTrackId.length <= 100 && cardData?.cardParamMap, "param.empty");
      demand(!cards.has(outTrackId), "param.cardAlreadyExist");
      const [, spaceType, spaceId] = /^dtv1\.card\/\/(IM_GROUP|IM_ROBOT)\.(.+)$/.exec(openSpaceId) ?? [];
      const prefix = spaceType === "IM_GROUP" ? "imGroup" : "imRobot";
      demand(spaceType && body[`${prefix}OpenSpaceModel`], "param.openSpaceIdInvalid");
      checkRobot(body[`${prefix}OpenDeliverModel`]?.robotCode);
      const chat = spaceType === "IM_GROUP" ? byId.get(`2 ${spaceId}`) : withStaffId(spaceId);
      const message = chat ? show(chat, { via: "card", text: "", loading: true }) : {};
      const card = { key: templates[cardTemplateId], values: {}, guids: new Set(), message };
      cards.set(outTrackId, card);
      setValues(card, cardData.cardParamMap);
      const result = { spaceType, spaceId, success: chat !== undefined, carrierId: message.id };
      return { success: true, result: { outTrackId, deliverResults: [result] } };
    },

    updateCard(body) {
      const card = cardOf(body);
      if (!body.cardUpdateOptions?.updateCardDataByKey) card.values = {};
      setValues(card, body.cardData.cardParamMap);
      return { success: true, result: true };
    },

    streamToCard(body) {
      const card = cardOf(body);
      demand(body.guid && body.key === card.key, "param.stream.keyEmpty");
      demand(body.isFull === true, "param.stream.isFull");
      if (!card.guids.has(body.guid)) setValues(card, { [body.key]: body.content });
      card.guids.add(body.guid);
      return { success: true, result: true };
    },
  };
}
