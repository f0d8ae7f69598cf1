import type { LiveChannel } from "../channels/channel.ts";
import { type Adapter, type Capabilities, type OutgoingMessage, PlatformError, type Sent } from "../contract/index.ts";
import type { StoredConversation } from "../inbox/conversations.ts";
import type { Media } from "../media/media.ts";
import { noticesIn } from "../notices/index.ts";
import { backoffMs, SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { shorten } from "../runtime/text.ts";
import { Ledger } from "./allowances.ts";
import { type Delivery, holdQueued, insertBehind, newestReplyTarget, updateDelivery } from "./deliveries.ts";
import { measure, splitPlain } from "./markup/render.ts";
import { asSendable, destinationOf } from "./replies.ts";
import { type Route, takeRoute } from "./route.ts";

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
  #route: Route = {};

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
    return this.#finishDraft !== undefined || (ageMs >= 0 && ageMs < (this.capabilities.idempotentForMs ?? 0));
  }

  /** Says whether the call is to be made. If not, the delivery has been held or dropped. */
  begin(): boolean {
    const { delivery } = this;
    const { allowance } = this.capabilities;
    // A draft took its send when it was opened.
    const limited = allowance && !this.#finishDraft;
    const route = limited
      ? takeRoute(this.services, allowance, delivery)
      : { inReplyTo: JSON.parse(delivery.in_reply_to ?? "null") ?? undefined };
    if (!route) return false;
    this.#route = route;
    this.#update({ state: "sending", attempts: delivery.attempts + 1, possible_repeat: this.#marked ? 1 : 0 });
    return true;
  }

  async send(openAttachment: Media["open"]): Promise<Sent> {
    const { attachment: id } = this.delivery;
    const attachment = id === null ? undefined : openAttachment(this.conversation.id, id);
    if (id !== null && !attachment) throw new PlatformError("fatal", "the attachment is no longer stored");
    const { inReplyTo, sequence } = this.#route;
    const to = { ...destinationOf({ conversation: this.conversation, inReplyTo }), sequence };
    const message = { ...this.#message(), attachment: attachment && asSendable(attachment, this.capabilities.media) };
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
    if (next === "retry" || next === "login") this.#retryRefused(error.details.retryAfterMs);
    else if (next === "unknown") this.#resend(detail);
    else if (next === "hold") this.#hold(detail);
    else if (next === "shorter" && delivery.plain.length > SHORTEST_PART) this.#halve();
    else if (mayBeTheMarkup) this.#rewrite(delivery.plain);
    else if (this.#finishDraft) this.#update({ draft_mode: null, draft_handle: null });
    else this.#giveUp("failed", detail);
  }

  /** Whether the platform would drop a repeat of this call by its number. */
  get #numbered(): boolean {
    return this.#route.sequence !== undefined && this.capabilities.allowance?.idempotent === true;
  }

  get #marked(): boolean {
    const { possible_repeat, unanswered } = this.delivery;
    const recognised = this.repeatable || (this.#numbered && this.#route.again);
    return possible_repeat === 1 || (unanswered > 0 && !recognised);
  }

  #message(): OutgoingMessage {
    const { key, quote, markup, plain, unanswered, aside, buttons, attachment } = this.delivery;
    const marked = this.#marked;
    const notices = noticesIn(this.services.config().server.language);
    const own = (words: string): string => (markup === null ? words : this.capabilities.dialect.text(words));
    const pieces = [
      marked && own(notices.possibleRepeat),
      markup ?? plain,
      this.#route.last && own(notices.moreWaiting),
    ];
    return {
      key,
      quote: quote === 1,
      // Under a new number, the platform can have nothing that this repeats.
      possibleRepeat: this.#numbered ? this.#route.again === true && unanswered > 0 : marked || unanswered > 0,
      interim: aside === 1 || undefined,
      buttons: buttons ? JSON.parse(buttons) : undefined,
      format: markup === null ? "plain" : "markup",
      text: attachment === null ? pieces.filter(Boolean).join("\n\n") : "",
    };
  }

  /** A refusal may use up the number, and the platform would then drop the next try as a repeat. */
  #retryRefused(askedMs: number | undefined): void {
    if (this.#numbered) this.#unbook("refund");
    this.#retry(askedMs);
  }

  #retry(askedMs = 0): void {
    const { first_retry_seconds, longest_retry_seconds } = this.services.config().delivery;
    const backoff = backoffMs(this.delivery.attempts + 1, first_retry_seconds * SECOND, longest_retry_seconds * SECOND);
    this.#dueIn(Math.max(askedMs, backoff));
  }

  #resend(detail: string): void {
    const { unanswered } = this.delivery;
    const seconds = this.services.config().delivery.resend_after_seconds[unanswered];
    const safe = this.repeatable || this.#numbered;
    this.#update({ unanswered: safe ? Math.max(unanswered, 1) : unanswered + 1 });
    if (safe) this.#retry();
    else if (seconds === undefined) this.#giveUp("uncertain", detail);
    else this.#dueIn(seconds * SECOND);
  }

  /** The user may have written again since the message that this answers, which renewed the right to reply. */
  #hold(detail: string): void {
    const { store } = this.services;
    const { conversation, in_reply_to } = this.delivery;
    const ledger = this.#ledger;
    if (ledger) {
      const { booked } = this.#route;
      this.#unbook("close");
      // A refused reply still has other routes to try. A refused proactive send was the last of them.
      if (this.#finishDraft) this.#update({ draft_mode: null, draft_handle: null });
      else if (booked === undefined && ledger.isSpent) holdQueued(store, conversation, detail);
      return;
    }
    const newest = newestReplyTarget(store, conversation);
    if (newest === undefined || newest === in_reply_to) holdQueued(store, conversation, detail);
    else this.#update({ in_reply_to: newest, quote: 0 });
  }

  get #ledger(): Ledger | undefined {
    const { allowance } = this.capabilities;
    return allowance && new Ledger(this.services, this.conversation.id, allowance);
  }

  #unbook(how: "refund" | "close"): void {
    if (this.#route.booked === undefined) return;
    this.#ledger?.[how](this.#route.booked);
    this.#update({ booked_message: null, sequence: null });
  }

  /** New content needs a new key, or the platform would take it for the attempt that it refused. */
  #rewrite(plain: string): void {
    this.#unbook("refund");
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
