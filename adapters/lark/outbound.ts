import * as z from "zod";
import {
  type Attachment,
  type Content,
  type Destination,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Api, isRefusal, path, Refusal } from "./api.ts";
import { isMessageId, partsOfThread } from "./inbound.ts";
import { finalCard, post } from "./markup.ts";

export const IM = "/open-apis/im/v1";
const LARGEST_IMAGE = 10_000_000;
const IMAGE_TYPES = /^image\/(jpeg|png|webp|gif|bmp|tiff)$/;
const PLAYABLE: Record<string, [fileType: string, messageType: string]> = {
  "audio/opus": ["opus", "audio"],
  "video/mp4": ["mp4", "media"],
};
const TARGET_GONE = [230011, 231003, 230019];
const BAD_PARAMETER = 230001;

const posted = z.object({ data: z.object({ message_id: z.string() }) });
const uploaded = z.object({
  data: z.union([z.object({ image_key: z.string() }), z.object({ file_key: z.string() })]),
});

interface Body {
  msg_type: string;
  content: string;
}

/** The message to reply to. A thread can be written to in no other way. */
function anchorOf({ conversation: { thread }, inReplyTo }: Destination, quote: boolean): string | undefined {
  const asked = isMessageId(inReplyTo?.id) ? inReplyTo.id : undefined;
  if (thread) return asked ?? partsOfThread(thread).root;
  return quote ? asked : undefined;
}

export class Outbound {
  constructor(private readonly api: Api) {}

  async send(to: Destination, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const { attachment, format, buttons, key, quote } = message;
    let body: Body;
    if (attachment) body = await this.#upload(attachment, signal);
    else if (format === "plain" && !buttons?.length) body = { msg_type: "post", content: post(message) };
    else body = { msg_type: "interactive", content: finalCard(message, to.conversation) };
    return { id: await this.post(to, { ...body, uuid: key }, quote, signal) };
  }

  /** Adds a message to the chat, once for each `uuid`, and gives its id. */
  async post(to: Destination, body: Body & { uuid: string }, quote: boolean, signal: AbortSignal): Promise<string> {
    const { chat, thread } = to.conversation;
    const postTo = async (path: string, more: object): Promise<string> => {
      const call = { to: "send a message", path: IM + path, body: { ...body, ...more }, answer: posted, posts: true };
      return (await this.api.call({ ...call, method: "POST" }, signal)).data.message_id;
    };
    const toChat = (): Promise<string> =>
      postTo(`/messages?receive_id_type=${chat.startsWith("ou_") ? "open_id" : "chat_id"}`, { receive_id: chat });
    const anchor = anchorOf(to, quote);
    if (!anchor) return toChat();
    return postTo(path`/messages/${anchor}/reply`, { reply_in_thread: thread !== undefined }).catch((error) => {
      if (!isRefusal(error, ...TARGET_GONE)) throw error;
      return toChat();
    });
  }

  async edit(to: Destination, id: string, message: OutgoingMessage, signal: AbortSignal): Promise<void> {
    const change = (method: "PATCH" | "PUT", body: object): Promise<unknown> =>
      this.api.call({ to: "edit a message", method, path: IM + path`/messages/${id}`, body }, signal);
    const editing = change("PATCH", { content: finalCard(message, to.conversation) }).catch((error) => {
      // It is not a card, since it began as plain words.
      if (!isRefusal(error, BAD_PARAMETER)) throw error;
      return change("PUT", { msg_type: "post", content: post(message) });
    });
    await this.orRecall(editing, id, message, signal);
  }

  /** Takes back a draft that `change` can never complete, so that no half answer stays above the whole one. */
  async orRecall(change: Promise<unknown>, id: string, { format }: Content, signal: AbortSignal): Promise<void> {
    try {
      await change;
    } catch (error) {
      if (!(error instanceof PlatformError)) throw error;
      if (error.next !== "fatal" && !(error.next === "plainer" && format === "plain")) throw error;
      const recall = { to: "recall a draft", method: "DELETE", path: IM + path`/messages/${id}` } as const;
      await this.api.call(recall, signal).catch(() => undefined);
      throw new PlatformError("anew", error.message, error.details);
    }
  }

  async #upload({ type, name, mimeType, content }: Attachment, signal: AbortSignal): Promise<Body> {
    if (content.size === 0) throw new PlatformError("fatal", "Lark takes no empty file");
    const upload = async (kind: "image" | "file", msg_type: string, fields: Record<string, string>): Promise<Body> => {
      const body = new FormData();
      for (const [key, value] of Object.entries(fields)) body.set(key, value);
      body.set(kind, content, kind);
      const call = { to: "take an upload", method: "POST", path: `${IM}/${kind}s`, body, answer: uploaded } as const;
      return { msg_type, content: JSON.stringify((await this.api.call(call, signal)).data) };
    };
    const [file_type, messageType] = (type !== "file" && PLAYABLE[mimeType]) || ["stream", "file"];
    const asFile = (): Promise<Body> => upload("file", messageType, { file_type, file_name: name });
    if (type !== "image" || !IMAGE_TYPES.test(mimeType) || content.size > LARGEST_IMAGE) return asFile();
    // Lark has its own rules for pictures, and takes anything as a file.
    return upload("image", "image", { image_type: "message" }).catch((error) => {
      if (!(error instanceof Refusal) || error.next !== "fatal") throw error;
      return asFile();
    });
  }
}
