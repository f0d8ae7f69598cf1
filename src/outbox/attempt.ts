import type { LiveChannel } from "../channels/channel.ts";
import { type Adapter, type Capabilities, type OutgoingMessage, PlatformError, type Sent } from "../contract/index.ts";
import type { StoredConversation } from "../inbox/conversations.ts";
import type { Media } from "../media/media.ts";
import { noticesIn } from "../notices/index.ts";
import { backoffMs, SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { shorten } from "../runtime/text.ts";
import { type Delivery, holdQueued, insertBehind, newestReplyTarget, updateDelivery } from "./deliveries.ts";
import { measure, splitPlain } from "./markup/render.ts";
import { destinationOf } from "./replies.ts";

const SHORTEST_PART = 200;
// An upload gets the time that it needs on a line this slow.
const SLOWEST_BYTES_PER_SECOND = 50_000;

/** The call that puts a delivery in its draft's place, if it has a draft and the adapter can. */
function draftFinisher(
  adapter: Adapter,
  { draft_mode: mode, draft_handle: id }: Delivery,
): Adapter["send"] | undefined {
  if (id === null) return undefined;
  if (mode === "native") {
    const finish = adapter.draft?.finish?.bind(adapter.draft);
    return finish && ((to, message, signal) => finish(to, id, message, signal));
  }
  const edit = adapter.edit?.bind(adapter);
  return edit && ((to, message, signal) => edit(to, id, message, signal).then(() => ({ id })));
}

/** One try at one delivery: the call, and what its outcome means for the stored row. */
export class Attempt {
  readonly capabilities: Capabilities;
  readonly #finishDraft: Adapter["send"] | undefined;

  constructor(
    private readonly services: Services,
    private readonly channel: LiveChannel,
    private readonly conversation: StoredConversation,
    private readonly delivery: Delivery,
  ) {
    this.capabilities = channel.adapter.capabilities(conversation);
    this.#finishDraft = draftFinisher(channel.adapter, delivery);
  }

  /** Whether making this call twice shows the message only once. */
  get repeatable(): boolean {
    const ageMs = this.services.clock.now() - this.delivery.created_at;
    return this.#finishDraft !== undefined || ageMs < (this.capabilities.idempotentForMs ?? 0);
  }

  begin(): void {
    this.#update({ state: "sending", attempts: this.delivery.attempts + 1, possible_repeat: this.#marked ? 1 : 0 });
  }

  async send(openAttachment: Media["open"]): Promise<Sent> {
    const { in_reply_to, attachment: id } = this.delivery;
    const attachment = id === null ? undefined : openAttachment(this.conversation.id, id);
    if (id !== null && !attachment) throw new PlatformError("fatal", "the attachment is no longer stored");
    const to = destinationOf({
      conversation: this.conversation,
      inReplyTo: in_reply_to ? JSON.parse(in_reply_to) : undefined,
    });
    const message = { ...this.#message(), attachment };
    return this.channel.call(
      (signal) => this.#finishDraft?.(to, message, signal) ?? this.channel.adapter.send(to, message, signal),
      { extraSeconds: Math.ceil((attachment?.content.size ?? 0) / SLOWEST_BYTES_PER_SECOND) },
    );
  }

  succeed({ id }: Sent): void {
    this.#update({ state: "sent", platform_id: id ?? null, ended_at: this.services.clock.now() });
  }

  fail(error: PlatformError): void {
    const { delivery } = this;
    const cause = error.details.cure ? `${error.message}. ${error.details.cure}` : error.message;
    const detail = shorten(this.services.redactor.redact(cause), 500);
    this.channel.log.debug("a send failed", { delivery: delivery.id, next: error.next, detail });
    this.#update({ state: "queued", detail });

    const { next } = error;
    const mayBeTheMarkup = (next === "plainer" || next === "shorter") && delivery.markup !== null;
    if (next === "retry" || next === "login") this.#retry(error.details.retryAfterMs);
    else if (next === "unknown") this.#resend(detail);
    else if (next === "hold") this.#hold(detail);
    else if (next === "shorter" && delivery.plain.length > SHORTEST_PART) this.#halve();
    else if (mayBeTheMarkup) this.#rewrite(delivery.plain);
    else if (this.#finishDraft) this.#update({ draft_mode: null, draft_handle: null });
    else this.#giveUp("failed", detail);
  }

  get #marked(): boolean {
    return this.delivery.possible_repeat === 1 || (this.delivery.unanswered > 0 && !this.repeatable);
  }

  #message(): OutgoingMessage {
    const { key, quote, markup, plain, unanswered, aside, buttons, attachment } = this.delivery;
    const marked = this.#marked;
    const mark = marked ? noticesIn(this.services.config().server.language).possibleRepeat : "";
    const text = markup ?? plain;
    return {
      key,
      quote: quote === 1,
      possibleRepeat: marked || unanswered > 0,
      interim: aside === 1 || undefined,
      buttons: buttons ? JSON.parse(buttons) : undefined,
      format: markup === null ? "plain" : "markup",
      text:
        marked && attachment === null
          ? `${markup === null ? mark : this.capabilities.dialect.text(mark)}\n\n${text}`
          : text,
    };
  }

  #retry(askedMs = 0): void {
    const { first_retry_seconds, longest_retry_seconds } = this.services.config().delivery;
    const backoff = backoffMs(this.delivery.attempts + 1, first_retry_seconds * SECOND, longest_retry_seconds * SECOND);
    this.#dueIn(Math.max(askedMs, backoff));
  }

  #resend(detail: string): void {
    const { unanswered } = this.delivery;
    const seconds = this.services.config().delivery.resend_after_seconds[unanswered];
    this.#update({ unanswered: this.repeatable ? Math.max(unanswered, 1) : unanswered + 1 });
    if (this.repeatable) this.#retry();
    else if (seconds === undefined) this.#giveUp("uncertain", detail);
    else this.#dueIn(seconds * SECOND);
  }

  /** The user may have written again since the message that this answers, which renewed the right to reply. */
  #hold(detail: string): void {
    const { store } = this.services;
    const { conversation, in_reply_to } = this.delivery;
    const newest = newestReplyTarget(store, conversation);
    if (newest === undefined || newest === in_reply_to) holdQueued(store, conversation, detail);
    else this.#update({ in_reply_to: newest, quote: 0 });
  }

  /** New content needs a new key, or the platform would take it for the attempt that it refused. */
  #rewrite(plain: string): void {
    this.#update({ markup: null, plain, key: crypto.randomUUID() });
  }

  #halve(): void {
    const { textLimit } = this.capabilities;
    const size = Math.ceil(measure(this.delivery.plain, textLimit.unit) * 0.6);
    const [plain = "", ...rest] = splitPlain(this.delivery.plain, { ...textLimit, size });
    this.#rewrite(plain);
    insertBehind(this.services, this.delivery, rest);
  }

  #giveUp(state: "failed" | "uncertain", detail: string): void {
    this.#update({ state, ended_at: this.services.clock.now() });
    const verdict = state === "failed" ? "could not be delivered" : "may not have been delivered";
    this.channel.log.warn(`a reply ${verdict}: ${detail}`, { chat: this.conversation.chat });
  }

  #dueIn(ms: number): void {
    this.#update({ due_at: this.services.clock.now() + Math.round(ms) });
  }

  #update(change: Partial<Delivery>): void {
    updateDelivery(this.services.store, this.delivery.id, change);
  }
}
