// The chats of one Lark tenant, and the IM and CardKit calls that change them.
import { demand, parseJson, Refused, readCard, readMessage } from "./lark-content.ts";

const HOUR = 3_600_000;
const STREAM_MS = 600_000;
const CARD_LIFE_MS = 14 * 24 * HOUR;
const IMAGE_START = /^(89504e47|ffd8ff|47494638|52494646|424d)/;

export function larkChats({ now, appId, rules, onShown }) {
  const chats = new Map();
  const messages = new Map();
  const cards = new Map();
  const uuids = new Map();
  const uploads = new Map();
  let numbered = 0;

  /** A private chat is also found by its person's id. */
  function chat(id) {
    if (!chats.has(id)) {
      const person = id.startsWith("ou_") ? id : undefined;
      const made = { id: person ? `oc_with_${person}` : id, person, shown: [], sentAt: [] };
      chats.set(id, made).set(made.id, made);
    }
    return chats.get(id);
  }

  function add(fields) {
    const message = { id: `om_${++numbered}`, createdAt: now(), reactions: new Set(), edits: 0, ...fields };
    messages.set(message.id, message);
    return message;
  }

  function find(id) {
    demand(messages.has(id), 230001, "invalid message_id");
    demand(!messages.get(id).recalled, 230011, "the message was withdrawn");
    return messages.get(id);
  }

  function show(message, seen) {
    Object.assign(message, seen);
    onShown(message);
    return {};
  }

  function read({ msg_type, content }, size) {
    demand(size <= (msg_type === "text" ? 150_000 : 30_000), 230025, "the message is too long");
    return readMessage(msg_type, content, rules, uploads);
  }

  function post(place, { body, size }, links = {}) {
    const { uuid, msg_type: type, content } = body;
    demand(uuid === undefined || uuid.length <= 50, 230001, "invalid uuid");
    const earlier = uuids.get(uuid);
    if (earlier && now() - earlier.createdAt < HOUR) return { message_id: earlier.id, chat_id: earlier.chat.id };
    demand(!place.left, 230002, "the bot is not in the group");
    if (rules.rateLimits) {
      demand(!(now() - place.sentAt.at(-5) < 1000), 230020, "this chat's rate limit is exceeded");
      place.sentAt = [...place.sentAt.slice(-4), now()];
    }
    const { type: kind, data } = parseJson(content);
    const card = type === "interactive" && kind === "card" ? cards.get(data?.card_id) : undefined;
    demand(!card?.message, 230099, "ErrCode: 200780; the card was sent already");
    const seen = card ? card.seen : read(body, size);
    const message = add({ chat: place, type, content, uuid, sender: appId, card, ...links });
    if (card) card.message = message;
    if (uuid) uuids.set(uuid, message);
    place.shown.push(message);
    show(message, seen);
    return { message_id: message.id, chat_id: place.id, thread_id: message.thread };
  }

  function changeCard(id, { sequence }, change) {
    const card = cards.get(id);
    demand(card, 200740, "the card entity does not exist");
    demand(now() - card.createdAt < CARD_LIFE_MS, 200750, "the card entity has expired");
    demand(Number.isInteger(sequence) && sequence >= 1 && sequence < 2 ** 31, 10002, "invalid sequence");
    demand(sequence > card.sequence, 300317, "sequence number compare failed");
    if (rules.refusalsUseSequence) card.sequence = sequence;
    const json = change(card);
    const seen = readCard(json, rules);
    if (!seen.streaming) card.streamingSince = undefined;
    else if (card.streamingSince === undefined && rules.replacingResumesStream) card.streamingSince = now();
    Object.assign(card, { json, seen, sequence });
    return card.message ? show(card.message, seen) : {};
  }

  function upload(prefix, file, largest) {
    demand(file.bytes?.length > 0, 234010, "the file is empty");
    demand(file.bytes.length <= largest, 234006, "the file is too large");
    const key = `${prefix}_${++numbered}`;
    uploads.set(key, file);
    return key;
  }

  /** Each takes the request and then the ids in its path, and gives the answer's `data`. */
  const calls = {
    send(request) {
      const { receive_id: id } = request.body;
      const prefix = { open_id: "ou_", chat_id: "oc_" }[request.query.get("receive_id_type")];
      demand(prefix && id?.startsWith(prefix), 230034, "invalid receive_id");
      return post(chat(id), request);
    },
    reply(request, id) {
      const parent = find(id);
      if (request.body.reply_in_thread) parent.thread ??= `omt_${++numbered}`;
      return post(parent.chat, request, { parent: id, root: parent.root ?? id, thread: parent.thread });
    },
    editCard({ body, size }, id) {
      const message = find(id);
      demand(message.type === "interactive" && !message.card, 230001, "this message is not a card");
      demand(now() - message.createdAt < CARD_LIFE_MS, 230031, "the card is too old");
      const seen = read({ msg_type: "interactive", content: body.content }, size);
      demand(message.shared && seen.shared, 230099, "update_multi is not set");
      return show(message, seen);
    },
    editPost({ body, size }, id) {
      const message = find(id);
      demand(
        [message.type, body.msg_type].every((type) => type === "text" || type === "post"),
        230054,
        "wrong type",
      );
      demand(++message.edits <= 20, 230072, "the message has been edited too often");
      return show(message, read(body, size));
    },
    recall(_, id) {
      demand(find(id).sender === appId, 230026, "not the bot's message");
      find(id).recalled = true;
      return {};
    },
    get(_, id) {
      demand(messages.has(id), 230001, "invalid message_id");
      const { type, content, sender, recalled = false, mentions = [] } = messages.get(id);
      const item = {
        message_id: id,
        msg_type: type,
        deleted: recalled,
        sender: { id: sender, sender_type: sender === appId ? "app" : "user" },
        body: { content: recalled ? "This message was recalled" : content },
        mentions: mentions.map((mention) => ({ ...mention, id: mention.id.open_id })),
      };
      return { items: [item] };
    },
    react({ body }, id) {
      demand(body.reaction_type?.emoji_type === "Typing", 231001, "invalid reaction type");
      const reaction_id = `Zr-${++numbered}_A==`;
      find(id).reactions.add(reaction_id);
      return { reaction_id };
    },
    unreact(_, id, reaction) {
      demand(find(id).reactions.delete(reaction), 231011, "invalid reaction_id");
      return {};
    },
    uploadImage({ body: { image_type, image: bytes } }) {
      demand(image_type === "message", 234001, "invalid image_type");
      demand(IMAGE_START.test(bytes.toString("hex", 0, 4)), 234011, "the image's format cannot be recognised");
      return { image_key: upload("img_v3", { type: "image", bytes }, 10_000_000) };
    },
    uploadFile({ body: { file_type: type, file_name: name, file: bytes } }) {
      demand(/^(opus|mp4|pdf|doc|xls|ppt|stream)$/.test(type) && name, 234001, "invalid parameter");
      return { file_key: upload("file_v3", { type, name, bytes }, 30_000_000) };
    },
    download({ query }, id, key) {
      const bytes = find(id).files?.[key];
      demand(bytes, 234003, "the file is not in this message");
      demand(query.get("type") === (key.startsWith("img_") ? "image" : "file"), 234001, "invalid type");
      return Buffer.from(bytes);
    },
    createCard({ body }) {
      demand(body.type === "card_json", 10002, "invalid type");
      const seen = readCard(body.data, rules);
      const card_id = String(7_400_000_000_000_000_000n + BigInt(++numbered));
      const streamingSince = seen.streaming ? now() : undefined;
      cards.set(card_id, { json: body.data, seen, sequence: 0, createdAt: now(), streamingSince });
      return { card_id };
    },
    streamCard: ({ body }, id, elementId) =>
      changeCard(id, body, (card) => {
        demand(card.streamingSince !== undefined, 300309, "streaming mode is closed");
        if (now() - card.streamingSince >= STREAM_MS) {
          card.streamingSince = undefined;
          throw new Refused(200850, "card streaming timeout");
        }
        demand(body.content?.length > 0, 10002, "the content is empty");
        const json = JSON.parse(card.json);
        const element = json.body.elements.find(({ element_id }) => element_id === elementId);
        demand(element, 300313, "no such element");
        element.content = body.content;
        return JSON.stringify(json);
      }),
    replaceCard: ({ body }, id) =>
      changeCard(id, body, () => {
        demand(body.card?.type === "card_json", 10002, "invalid type");
        return body.card.data;
      }),
  };

  return { calls, chat, add, message: (id) => messages.get(id) };
}
