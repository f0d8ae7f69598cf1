import type { LiveChannel } from "../channels/channel.ts";
import type { Channels } from "../channels/channels.ts";
import type { PlatformError, ReplyTarget, Sent } from "../contract/index.ts";
import { conversationById, type StoredConversation } from "../inbox/conversations.ts";
import type { Media } from "../media/media.ts";
import { HOUR, MINUTE } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { Workers } from "../runtime/workers.ts";
import { Attempt } from "./attempt.ts";
import {
  conversationsWithQueued,
  type Delivery,
  deliveriesIn,
  expiryFromNow,
  hasHeld,
  insertDelivery,
  nextPosition,
  nextQueued,
  type OpenDraft,
  replyTargetJson,
  updateDelivery,
} from "./deliveries.ts";
import { Pacer } from "./pacer.ts";
import { type Reply, renderReply } from "./replies.ts";

/** Where replies go. */
export interface Address {
  channel: LiveChannel;
  conversation: StoredConversation;
  inReplyTo?: ReplyTarget;
}

export interface Posting {
  turn?: number;
  /** The first part takes this draft's place. */
  draft?: OpenDraft;
  /** An earlier run may already have shown some of this. */
  possibleRepeat?: boolean;
  /** Earlier parts of the same answer have been posted. */
  continued?: boolean;
  /** These are said while the turn goes on, and are no part of its answer. */
  aside?: boolean;
  /** A caller is waiting for these, so the adapter is not to send them. */
  forCaller?: boolean;
  /** These say that this channel is parked. */
  parkedChannel?: string;
}

export interface OutboxLinks {
  openAttachment: Media["open"];
  onSent(conversation: StoredConversation, text: string, sent: Sent): void;
}

/** The one way out. Each conversation's deliveries leave in order, and no conversation waits for another. */
export class Outbox {
  readonly pacer: Pacer;
  readonly #workers: Workers<number>;
  /** Ends a conversation's wait, so that it looks at its deliveries and its channel again. */
  readonly #waits = new Map<number, AbortController>();
  readonly #stopped = new AbortController();
  #draining = false;

  constructor(
    private readonly services: Services,
    private readonly channels: Channels,
    private readonly links: OutboxLinks,
  ) {
    this.pacer = new Pacer(services.clock);
    this.#workers = new Workers(services.log, (conversation) => this.#step(conversation));
  }

  /** Call inside a write. Sending begins once that is committed. */
  post({ channel, conversation, inReplyTo }: Address, replies: Reply[], posting: Posting = {}): void {
    const capabilities = channel.adapter.capabilities(conversation);
    const parts = replies.flatMap((reply) => renderReply(reply, capabilities));
    const { store } = this.services;
    const turn = posting.turn ?? null;
    const position = nextPosition(store, conversation.id, turn);
    const state = turn !== null && posting.continued && hasHeld(store, turn) ? "held" : "queued";
    for (const [index, { markup, plain, attachment, buttons }] of parts.entries()) {
      const draft = index === 0 ? posting.draft : undefined;
      const opens = index === 0 && !posting.continued;
      insertDelivery(this.services, {
        markup,
        plain,
        attachment: attachment ?? null,
        buttons: buttons ? JSON.stringify(buttons) : null,
        aside: posting.aside ? 1 : 0,
        parked_channel: posting.parkedChannel ?? null,
        conversation: conversation.id,
        turn,
        position: position + index,
        state: posting.forCaller ? "sending" : state,
        in_reply_to: inReplyTo ? replyTargetJson(inReplyTo) : null,
        quote: opens && inReplyTo && conversation.kind === "group" ? 1 : 0,
        draft_mode: draft?.mode ?? null,
        draft_handle: draft?.handle ?? null,
        unanswered: 0,
        possible_repeat: posting.possibleRepeat ? 1 : 0,
      });
    }
    if (!posting.forCaller) store.afterCommit(() => this.wake(conversation.id));
  }

  /** A turn outlives a reload, but must not go on calling a channel that has been replaced, removed or parked. */
  usableChannel({ conversation }: Address): LiveChannel | undefined {
    const channel = this.channels.live(conversation.channel);
    return channel?.health.state === "parked" ? undefined : channel;
  }

  wake(conversation: number): void {
    this.#waits.get(conversation)?.abort();
    this.#workers.wake(conversation);
  }

  /** The operator's word on a delivery that is held or has been given up. Says whether it was such a one. */
  settle(id: number, choice: "retry" | "drop"): Promise<boolean> {
    const { services } = this;
    const { store, clock } = services;
    return store.commit(() => {
      const stuck = "SELECT * FROM deliveries WHERE id = ? AND state IN ('held', 'uncertain', 'failed', 'expired')";
      const delivery = store.get<Delivery>(stuck, id);
      if (!delivery) return false;
      if (choice === "drop") {
        updateDelivery(store, id, { state: "dropped", ended_at: clock.now() });
        return true;
      }
      updateDelivery(store, id, {
        state: "queued",
        due_at: clock.now(),
        expires_at: expiryFromNow(services),
        ended_at: null,
        // It gets its resends afresh, and must still say that it may have arrived before.
        unanswered: 0,
        possible_repeat: delivery.unanswered > 0 ? 1 : delivery.possible_repeat,
      });
      store.afterCommit(() => this.wake(delivery.conversation));
      return true;
    });
  }

  /** For when channels have changed, and at the start. */
  wakeAll(): void {
    for (const conversation of conversationsWithQueued(this.services.store)) this.wake(conversation);
  }

  /** Sends that were under way when the process died have an unknown outcome. */
  async recover(): Promise<void> {
    const { store, clock, config } = this.services;
    const interrupted = deliveriesIn(store, "sending");
    if (interrupted.length === 0) return;
    const detail = "Turnpike stopped during the send";
    await store.note(() => {
      for (const { id, unanswered } of interrupted) {
        const spent = unanswered >= config().delivery.resend_after_seconds.length;
        const next = spent ? ({ state: "uncertain", ended_at: clock.now() } as const) : ({ state: "queued" } as const);
        updateDelivery(store, id, { ...next, unanswered: unanswered + 1, detail });
      }
    });
  }

  /** Resolves once all that can be sent now has been. What must wait is left for the next start. */
  drain(): Promise<void> {
    this.#draining = true;
    for (const wait of this.#waits.values()) wait.abort();
    return this.#workers.idle();
  }

  stop(): Promise<void> {
    this.#stopped.abort();
    return this.drain();
  }

  #step(id: number): Promise<void> | undefined {
    if (this.#stopped.signal.aborted) return undefined;
    const { store, clock } = this.services;
    const delivery = nextQueued(store, id);
    const conversation = delivery && conversationById(store, id);
    if (!delivery || !conversation) return undefined;
    const leftMs = delivery.expires_at - clock.now();
    if (this.#isMistimed(delivery, leftMs)) return this.#retime(delivery);
    if (leftMs <= 0) return this.#expire(conversation, delivery);

    const channel = this.channels.live(conversation.channel);
    if (!channel || !isWorthTrying(channel, delivery)) return this.#wait(id, leftMs);
    const waitMs = Math.max(delivery.due_at - clock.now(), this.pacer.pausedMs(conversation));
    return waitMs > 0 ? this.#wait(id, Math.min(waitMs, leftMs)) : this.#send(channel, conversation, delivery);
  }

  /** Whether the clock has been set since the delivery's times were. */
  #isMistimed({ expires_at }: Delivery, leftMs: number): boolean {
    const { store, config } = this.services;
    const lifeMs = Math.round(config().delivery.expire_hours * HOUR);
    return leftMs > lifeMs + MINUTE || (leftMs <= 0 && !store.ages.hasPassed(lifeMs, expires_at - lifeMs));
  }

  #retime({ id }: Delivery): Promise<void> {
    const { services } = this;
    const { store, clock } = services;
    const write = (): void => updateDelivery(store, id, { due_at: clock.now(), expires_at: expiryFromNow(services) });
    return store.insist(() => store.note(write));
  }

  #wait(conversation: number, ms: number): Promise<void> | undefined {
    if (this.#draining) return undefined;
    const wait = new AbortController();
    this.#waits.set(conversation, wait);
    return this.services.clock.sleep(ms, wait.signal).then(() => void this.#waits.delete(conversation));
  }

  async #send(channel: LiveChannel, conversation: StoredConversation, delivery: Delivery): Promise<void> {
    const { store } = this.services;
    const attempt = new Attempt(this.services, channel, conversation, delivery);
    await this.pacer.take(conversation, attempt.capabilities.pacing, this.#stopped.signal);
    const stale = this.channels.live(channel.name) !== channel || this.pacer.pausedMs(conversation) > 0;
    if (stale || this.#stopped.signal.aborted) return;

    // If a power cut lost this record, a repeat would go out unmarked.
    const begin = (): boolean => attempt.begin();
    if (!(await store.insist(() => (attempt.repeatable ? store.note(begin) : store.commit(begin))))) return;
    const record = await attempt.send(this.links.openAttachment).then(
      (receipt) => {
        // An adapter of the operator's own may return nothing.
        const sent = receipt ?? {};
        this.links.onSent(conversation, delivery.plain, sent);
        return () => attempt.succeed(sent);
      },
      (error: PlatformError) => {
        this.pacer.heed(conversation, error);
        return () => attempt.fail(error);
      },
    );
    await store.insist(() => store.note(record));
  }

  async #expire(conversation: StoredConversation, { id, detail }: Delivery): Promise<void> {
    const { store, clock, log } = this.services;
    const cause = detail ?? "its channel was not running";
    await store.insist(() =>
      store.note(() => updateDelivery(store, id, { state: "expired", ended_at: clock.now(), detail: cause })),
    );
    (this.channels.get(conversation.channel)?.log ?? log).warn(`a reply expired: ${cause}`, {
      chat: conversation.chat,
    });
  }
}

/** A network that swallows every request would use up the few resends, so those wait until the channel receives. */
function isWorthTrying({ health }: LiveChannel, delivery: Delivery): boolean {
  if (health.state === "starting" || health.state === "retrying") return delivery.unanswered === 0;
  return health.state !== "parked";
}
