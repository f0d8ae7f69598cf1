import {
  AccessToken,
  type AdapterContext,
  type Destination,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Api, Refusal, textOf } from "./api.ts";
import type { Binding } from "./binding.ts";
import type { Settings } from "./definition.ts";
import { dialect } from "./markup.ts";
import { type Media, UploadFault } from "./media.ts";

const NO_RIGHT_TO_SEND = -2;
const TOO_FAST = -12;
// Trying again and again is reported to prolong a throttle for hours.
const THROTTLE_WAITS_MS = [10_000, 30_000, 60_000];
const MOST_STRIKES = 3;
const TICKET_MS = 12 * 3_600_000;

export const UNCONFIRMED = {
  after: 3,
  message: "WeChat takes the bot's messages without confirming them, so they may not be shown",
  cure: "Look in the chat. If they are missing, WeChat has restricted this account, and a new scan is not known to help.",
};

/** What has gone wrong with the message that is next in line. */
interface Troubles {
  key: string;
  throttles: number;
  strikes: number;
}

export class Outbound {
  /** How many sends in a row got no id. */
  unconfirmed = 0;
  #troubles: Troubles | undefined;
  #ticket: { user: string; contextToken: string | undefined; token: AccessToken } | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly api: Api,
    private readonly binding: Binding,
    private readonly media: Media,
    private readonly context: AdapterContext,
  ) {}

  async send(to: Destination, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const { conversation, inReplyTo } = to;
    if (conversation.kind === "group") throw new PlatformError("fatal", "a WeChat bot cannot write to a group");
    const contextToken = this.binding.read(inReplyTo?.replyContext);
    if (inReplyTo && contextToken === undefined)
      throw new PlatformError("hold", "the user has not written since the new WeChat login");
    try {
      const { attachment, key } = message;
      const item = attachment ? await this.media.upload(conversation.chat, attachment, signal) : this.#text(message);
      const address = { from_user_id: "", to_user_id: conversation.chat, context_token: contextToken || undefined };
      const msg = { ...address, client_id: `turnpike:${key}`, message_type: 2, message_state: 2, item_list: [item] };
      return this.#sent(textOf((await this.api.send(msg, signal)).message_id));
    } catch (error) {
      if (!(error instanceof Refusal || error instanceof UploadFault)) throw error;
      if (this.#troubles?.key !== message.key) this.#troubles = { key: message.key, throttles: 0, strikes: 0 };
      throw verdict(error, this.#troubles, to.sequence === 1);
    }
  }

  async setTyping({ conversation, inReplyTo }: Destination, on: boolean, signal: AbortSignal): Promise<void> {
    const ilink_user_id = conversation.chat;
    await this.#ticketFor(ilink_user_id, this.binding.read(inReplyTo?.replyContext) || undefined).use(
      signal,
      (typing_ticket) => this.api.call("sendtyping", { ilink_user_id, typing_ticket, status: on ? 1 : 2 }, signal),
      (error) => error instanceof Refusal,
    );
  }

  #text({ text: written, format }: OutgoingMessage): object {
    const text = format === "plain" ? dialect.text(written) : written;
    // WeChat may cut a long text short without saying so.
    if (text.length > Math.max(written.length, this.settings.max_characters))
      throw new PlatformError("shorter", "the text is too long once it is kept from being read as Markdown");
    return { type: 1, text_item: { text } };
  }

  #sent(id: string): Sent {
    const confirmed = id !== "" && id !== "0";
    this.unconfirmed = confirmed ? 0 : this.unconfirmed + 1;
    if (this.unconfirmed === UNCONFIRMED.after) this.context.log.warn(UNCONFIRMED.message, { cure: UNCONFIRMED.cure });
    return confirmed ? { id } : {};
  }

  /** A bot has one user, so one ticket is kept. */
  #ticketFor(user: string, contextToken: string | undefined): AccessToken {
    if (this.#ticket?.user !== user) {
      const token = new AccessToken(this.context.clock, async (signal) => {
        const request = { ilink_user_id: user, context_token: ticket.contextToken };
        const value = textOf((await this.api.call("getconfig", request, signal)).typing_ticket);
        if (!value) throw new PlatformError("fatal", "WeChat gave no typing ticket");
        return { value, expiresInMs: TICKET_MS };
      });
      const ticket = { user, contextToken, token };
      this.#ticket = ticket;
    }
    this.#ticket.contextToken = contextToken;
    return this.#ticket.token;
  }
}

/**
 * All that follows a message waits for it, so one that keeps failing while the API works is given up. WeChat has one
 * code for a spent allowance and for content that it will not take: only a refusal of a `first` reply hints at the latter.
 */
function verdict(error: Refusal | UploadFault, troubles: Troubles, first: boolean): PlatformError {
  const { message, details } = error;
  if (!(error instanceof Refusal))
    return ++troubles.strikes < MOST_STRIKES ? error : new PlatformError("fatal", message, details);

  if (error.codes.includes(TOO_FAST) || /limit/.test(error.reason)) {
    const retryAfterMs = THROTTLE_WAITS_MS[troubles.throttles++];
    return retryAfterMs ? new PlatformError("retry", message, { retryAfterMs }) : new PlatformError("hold", message);
  }
  if (!error.codes.includes(NO_RIGHT_TO_SEND)) return new PlatformError("fatal", message);
  if (first && ++troubles.strikes >= MOST_STRIKES)
    return new PlatformError("fatal", `${message}, as the first reply to each of ${MOST_STRIKES} messages`);
  return new PlatformError("hold", `${message}. It takes no more until the user writes again`);
}
