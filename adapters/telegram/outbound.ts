import type { InlineKeyboardMarkup, Message } from "grammy/types";
import type { InputFile } from "grammy/web";
import {
  type Attachment,
  type Content,
  type Conversation,
  type Destination,
  type DraftUpdate,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Call, isRefusal, type Params, Refusal } from "./api.ts";
import type { Settings } from "./definition.ts";

type Address = Pick<Params<"sendChatAction">, "chat_id" | "message_thread_id">;
type Envelope = Address & Pick<Params<"sendMessage">, "reply_parameters" | "reply_markup">;

const LARGEST_PHOTO = 10_000_000;
const PHOTO_TYPES = /^image\/(jpeg|png|webp)$/;
const VOICE_TYPES = /^audio\/(ogg|mpeg|mp4)\b/;

/** Undefined for the id of a button press or a stop, which is no message. */
export function messageNumber(id: string | undefined): number | undefined {
  return id !== undefined && /^\d+$/.test(id) ? Number(id) : undefined;
}

export function addressOf({ chat, thread }: Conversation): Address {
  return { chat_id: /^-?\d+$/.test(chat) ? Number(chat) : chat, message_thread_id: messageNumber(thread) };
}

function textOf({ text, format }: Content): Pick<Params<"sendMessage">, "text" | "parse_mode"> {
  return { text: text.toWellFormed(), parse_mode: format === "markup" ? "HTML" : undefined };
}

function keyboardOf({ buttons }: OutgoingMessage): InlineKeyboardMarkup | undefined {
  if (!buttons?.length) return undefined;
  return { inline_keyboard: buttons.map(({ label, value }) => [{ text: label, callback_data: value }]) };
}

/** Whatever else Telegram can never do to a preview, an ordinary message may still work. */
function orAnew(error: unknown): never {
  throw error instanceof Refusal && error.next === "fatal" ? new PlatformError("anew", error.message) : error;
}

export class Outbound {
  readonly #previews: Pick<Params<"sendMessage">, "link_preview_options">;

  constructor(
    settings: Settings,
    private readonly call: Call,
  ) {
    this.#previews = { link_preview_options: { is_disabled: !settings.link_previews } };
  }

  async send(to: Destination, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const quoted = message.quote ? messageNumber(to.inReplyTo?.id) : undefined;
    const envelope: Envelope = {
      ...addressOf(to.conversation),
      reply_parameters: quoted ? { message_id: quoted, allow_sending_without_reply: true } : undefined,
      reply_markup: keyboardOf(message),
    };
    const sent = await this.#post(envelope, message, signal).catch((error: unknown) => {
      if (!isRefusal(error, 400, /upgraded to a supergroup|to be replied not found/i)) throw error;
      // A supergroup numbers its messages afresh, so the quote is dropped there too.
      const repaired = { ...envelope, chat_id: error.migratedTo ?? envelope.chat_id, reply_parameters: undefined };
      return this.#post(repaired, message, signal);
    });
    return { id: String(sent.message_id) };
  }

  async edit(to: Destination, id: string, message: OutgoingMessage, signal: AbortSignal): Promise<void> {
    const target = { chat_id: addressOf(to.conversation).chat_id, message_id: Number(id) };
    const content = { ...textOf(message), ...this.#previews, reply_markup: keyboardOf(message) };
    await this.call("editMessageText", { ...target, ...content }, signal).catch((error: unknown) => {
      if (!isRefusal(error, 400, /not modified/i)) orAnew(error);
    });
  }

  async draft({ conversation }: Destination, draft: DraftUpdate, signal: AbortSignal): Promise<undefined> {
    const target = { ...addressOf(conversation), chat_id: Number(conversation.chat), draft_id: draft.id };
    await this.call("sendMessageDraft", { ...target, ...textOf(draft), can_stop: true }, signal).catch(orAnew);
  }

  async #post(envelope: Envelope, message: OutgoingMessage, signal: AbortSignal): Promise<Message> {
    const { attachment } = message;
    if (!attachment) return this.call("sendMessage", { ...envelope, ...textOf(message), ...this.#previews }, signal);
    const { fileOf } = await import("./upload.ts");
    // Telegram has its own rules for what it shows inline, and takes anything as a document.
    const shown = await this.#postInline(envelope, attachment, () => fileOf(attachment), signal)?.catch(
      (error: unknown) => {
        if (!isRefusal(error, 400, /photo|image|voice|video|too big/i)) throw error;
      },
    );
    return shown ?? this.call("sendDocument", { ...envelope, document: fileOf(attachment) }, signal);
  }

  #postInline(
    envelope: Envelope,
    { type, mimeType, content }: Attachment,
    file: () => InputFile,
    signal: AbortSignal,
  ): Promise<Message> | undefined {
    if (type === "image" && PHOTO_TYPES.test(mimeType) && content.size <= LARGEST_PHOTO) {
      return this.call("sendPhoto", { ...envelope, photo: file() }, signal);
    }
    if (type === "audio" && VOICE_TYPES.test(mimeType)) {
      return this.call("sendVoice", { ...envelope, voice: file() }, signal);
    }
    if (type === "video" && mimeType === "video/mp4") {
      return this.call("sendVideo", { ...envelope, video: file() }, signal);
    }
    return undefined;
  }
}
