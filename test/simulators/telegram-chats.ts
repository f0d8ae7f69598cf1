import { badRequest, checkPhoto, parseButtons, parseText, Refusal, rateLimiter } from "./telegram-rules.ts";

const REACTIONS = new Set(["👀", "👍", "👎", "👌", "🤔", "✍", "⚡", "🎉"]);
const ACTIONS = /^(typing|upload_(photo|video|voice|document)|record_(video|voice))$/;
const DRAFT_LIFE_MS = 30_000;
const TYPING_LIFE_MS = 5000;
const PRESS_LIFE_MS = 150_000;

function describeChat(id) {
  if (id > 0) return { id, type: "private", first_name: `User ${id}` };
  return { id, type: String(id).startsWith("-100") ? "supergroup" : "group", title: `Group ${-id}` };
}

/** The chats as users see them, and the Bot API methods that change them. */
export function chatWorld({ bot, now, rateLimits }) {
  const chats = new Map();
  const files = new Map();
  const presses = new Map();
  const menu = { commands: [] };
  const spend = rateLimits ? rateLimiter(now) : () => {};

  /** Makes a chat known. The bot can write only to a known one. */
  function open(id, info = describeChat(id)) {
    if (!chats.has(id)) chats.set(id, { info, lastId: 1, wire: new Map(), own: new Map(), topics: new Set() });
    return chats.get(id);
  }

  /** Gives a message its id, date, thread and reply fields the way the server does. */
  function record(chat, fields, { thread, replyTo } = {}) {
    const message = { message_id: ++chat.lastId, date: Math.floor(now() / 1000), chat: chat.info, ...fields };
    const original = chat.wire.get(replyTo);
    if (original) message.reply_to_message = { ...original, reply_to_message: undefined };
    if (thread) {
      const created = { name: `Topic ${thread}`, icon_color: 7322096 };
      Object.assign(message, { message_thread_id: thread, is_topic_message: true });
      message.reply_to_message ??= { message_id: thread, date: 1, chat: chat.info, forum_topic_created: created };
    } else if (original && chat.info.type === "supergroup") {
      message.message_thread_id = original.message_thread_id ?? original.message_id;
    }
    // A topic's id is that of its first message, so no other message has it.
    while (chat.topics.has(message.message_id)) message.message_id = ++chat.lastId;
    chat.wire.set(message.message_id, message);
    return message;
  }

  function target({ chat_id, message_thread_id: thread }) {
    const chat = chats.get(Number(chat_id));
    if (!chat) throw badRequest("chat not found");
    if (chat.blocked) throw new Refusal(403, "Forbidden: bot was blocked by the user");
    if (chat.migratedTo)
      throw badRequest("group chat was upgraded to a supergroup chat", { migrate_to_chat_id: chat.migratedTo });
    if (thread !== undefined && (thread === 1 || !chat.topics.has(thread)))
      throw badRequest("message thread not found");
    return chat;
  }

  function send(params, shown, fields) {
    const chat = target(params);
    const { message_thread_id: thread, reply_parameters: reply } = params;
    const buttons = parseButtons(params.reply_markup);
    if (reply && !Number.isInteger(reply.message_id)) throw badRequest('field "message_id" must be a valid Number');
    const replyTo = chat.wire.has(reply?.message_id) ? reply.message_id : undefined;
    if (reply && !replyTo && !reply.allow_sending_without_reply) throw badRequest("message to be replied not found");
    spend(chat.info);
    const message = record(chat, { from: bot, ...fields }, { thread, replyTo });
    chat.own.set(message.message_id, { id: message.message_id, ...shown, thread, replyTo, buttons });
    chat.draft = chat.typingAt = undefined;
    return message;
  }

  function addFile(bytes, size = bytes.length) {
    const file_id = `file-${files.size + 1}`;
    files.set(file_id, { bytes, size });
    return { file_id, file_unique_id: `unique-${file_id}`, file_size: size };
  }

  const upload = (kind) => (params) => {
    const file = params[params[kind]?.replace?.("attach://", "")] ?? params[kind];
    if (!file?.bytes) throw badRequest(`there is no ${kind} in the request`);
    if (file.bytes.length === 0) throw badRequest("file must be non-empty");
    if (file.bytes.length > 50 * 2 ** 20) throw new Refusal(413, "Request Entity Too Large");
    if (kind === "photo") checkPhoto(file.bytes);
    const stored = addFile(file.bytes);
    return send(
      params,
      { text: "", html: "", file: { kind, ...file } },
      { [kind]: kind === "photo" ? [stored] : stored },
    );
  };

  const methods = {
    getMe: () => ({ ...bot, can_join_groups: true, can_read_all_group_messages: true, has_topics_enabled: false }),
    sendPhoto: upload("photo"),
    sendDocument: upload("document"),
    sendVoice: upload("voice"),
    sendVideo: upload("video"),

    sendMessage(params) {
      const { text, entities, html } = parseText(params);
      return send(params, { text, html, entities }, { text, entities });
    },

    editMessageText(params) {
      const chat = target(params);
      const message = chat.wire.get(params.message_id);
      const shown = chat.own.get(params.message_id);
      if (!message) throw badRequest("message to edit not found");
      if (!shown) throw badRequest("message can't be edited");
      const { text, entities, html } = parseText(params);
      const buttons = parseButtons(params.reply_markup);
      if (Bun.deepEquals([text, entities, buttons], [shown.text, shown.entities, shown.buttons]))
        throw badRequest(
          "message is not modified: specified new message content and reply markup are exactly the same",
        );
      spend(chat.info);
      chat.own.set(shown.id, { ...shown, text, html, entities, buttons });
      return Object.assign(message, { text, entities, edit_date: Math.floor(now() / 1000) });
    },

    deleteMessage(params) {
      const chat = target(params);
      if (!chat.wire.delete(params.message_id)) throw badRequest("message to delete not found");
      chat.own.delete(params.message_id);
      return true;
    },

    sendMessageDraft(params) {
      const chat = target(params);
      if (chat.info.type !== "private") throw badRequest("TEXTDRAFT_PEER_INVALID");
      if (!Number.isInteger(params.draft_id) || params.draft_id === 0) throw badRequest("RANDOM_ID_INVALID");
      const { text, html } = parseText(params, { mayBeEmpty: true });
      const { draft_id: id, message_thread_id: thread, can_stop: canStop } = params;
      chat.draft = { id, text, html, thread, canStop, at: now() };
      return true;
    },

    sendChatAction(params) {
      if (!ACTIONS.test(params.action)) throw badRequest("wrong parameter action in request");
      target(params).typingAt = now();
      return true;
    },

    setMessageReaction({ chat_id, message_id, reaction = [] }) {
      const chat = target({ chat_id });
      if (!chat.wire.has(message_id)) throw badRequest("message to react not found");
      if (reaction.length > 1) throw badRequest("REACTIONS_TOO_MANY");
      if (reaction.some(({ emoji }) => !REACTIONS.has(emoji))) throw badRequest("REACTION_INVALID");
      chat.reactions ??= new Map();
      chat.reactions.set(message_id, reaction[0]?.emoji);
      return true;
    },

    answerCallbackQuery({ callback_query_id: id }) {
      if (!(now() - presses.get(id) < PRESS_LIFE_MS))
        throw badRequest("query is too old and response timeout expired or query ID is invalid");
      return presses.delete(id);
    },

    setMyCommands({ commands = [] }) {
      if (commands.length > 100) throw badRequest("BOT_COMMANDS_TOO_MUCH");
      for (const { command, description } of commands) {
        if (!/^[a-z0-9_]{1,32}$/.test(command)) throw badRequest("BOT_COMMAND_INVALID");
        if (!description || [...description].length > 256) throw badRequest("BOT_COMMAND_DESCRIPTION_INVALID");
      }
      menu.commands = commands;
      return true;
    },

    getFile({ file_id }) {
      const file = files.get(file_id);
      if (!file) throw badRequest("invalid file_id");
      if (file.size > 20 * 2 ** 20) throw badRequest("file is too big");
      return { file_id, file_unique_id: `unique-${file_id}`, file_size: file.size, file_path: `documents/${file_id}` };
    },
  };

  return {
    methods,
    open,
    record,
    addFile,
    presses,
    fileAt: (path) => files.get(path.replace("documents/", ""))?.bytes,
    views: {
      /** The bot's messages as users see them now: `{ id, text, html, entities, thread, replyTo, buttons, file }`. */
      messages: (id) => [...(chats.get(Number(id))?.own.values() ?? [])],
      /** The draft in view: `{ id, text, html, thread, canStop }`. */
      draft(id) {
        const draft = chats.get(Number(id))?.draft;
        return now() - draft?.at < DRAFT_LIFE_MS ? draft : undefined;
      },
      typing: (id) => now() - chats.get(Number(id))?.typingAt < TYPING_LIFE_MS,
      reaction: (message) => chats.get(message.chat.id).reactions?.get(message.message_id),
      commands: () => menu.commands,
      unansweredPresses: () => presses.size,
    },
  };
}
