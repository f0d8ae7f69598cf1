import { type Conversation, type Destination, type OutgoingMessage, PlatformError } from "../../src/contract/index.ts";
import { ROOM_TOKEN, type Settings } from "./definition.ts";
import { talkDialect } from "./markup.ts";
import type { Call, Server } from "./server.ts";
import { signedHeaders } from "./signature.ts";

const BOT_CURE =
  "Enable the bot in that conversation's settings, or switch it off and on there. " +
  "Check that it was installed with this channel's secret and with --feature response.";

export function tokenOf({ chat }: Pick<Conversation, "chat">): string {
  if (ROOM_TOKEN.test(chat)) return chat;
  throw new PlatformError("fatal", "the chat is not the token of a Talk conversation");
}

export function numberOf(id: string | undefined): number | undefined {
  return id !== undefined && /^[1-9]\d{0,14}$/.test(id) ? Number(id) : undefined;
}

/** The calls that the shared secret signs. */
export class Bot {
  constructor(
    private readonly settings: Settings,
    private readonly server: Server,
  ) {}

  async send({ conversation, inReplyTo }: Destination, outgoing: OutgoingMessage, signal: AbortSignal): Promise<void> {
    // Talk reads every message as Markdown, and PHP refuses JSON that holds half a surrogate pair.
    const message = (outgoing.format === "plain" ? talkDialect.text(outgoing.text) : outgoing.text).toWellFormed();
    const replyTo = outgoing.quote ? numberOf(inReplyTo?.id) : undefined;
    const threadId = numberOf(conversation.thread);
    // A reply joins its parent's thread. A 400 may mean that either has expired, and the room can read both anyway.
    const places = [...(replyTo ? [{ replyTo }] : []), ...(threadId ? [{ threadId }] : []), {}];
    for (const place of places) {
      const body = { message, referenceId: outgoing.key, silent: outgoing.interim, ...place };
      const call = { ...this.#signed(conversation, "message", message), method: "POST", body, posts: true };
      const status = await this.server.status({ ...call, expect: [201, 400, 413] }, signal);
      if (status === 201) return;
      if (status === 413) throw new PlatformError("shorter", "Talk found the message too long");
    }
    throw new PlatformError("fatal", "Talk refused the message (HTTP 400)");
  }

  /** A 404 is a message or a reaction that is not there. */
  async react(chat: Pick<Conversation, "chat">, messageId: string, on: boolean, signal: AbortSignal): Promise<void> {
    const { reaction } = this.settings;
    const call = this.#signed(chat, `reaction/${encodeURIComponent(messageId)}`, reaction);
    const method = on ? "POST" : "DELETE";
    await this.server.status({ ...call, method, body: { reaction }, expect: [200, 201, 404] }, signal);
  }

  #signed(chat: Pick<Conversation, "chat">, action: string, value: string): Pick<Call, "path" | "headers" | "as"> {
    const token = tokenOf(chat);
    return {
      path: `/ocs/v2.php/apps/spreed/api/v1/bot/${token}/${action}`,
      headers: signedHeaders(this.settings.secret, value),
      as: { key: token, refused: `Talk refused the bot in the conversation ${token}`, cure: BOT_CURE },
    };
  }
}
