import type { LiveChannel } from "../channels/channel.ts";
import { writeValue } from "../channels/storage.ts";
import type { ConversationEvent, MessageEvent, PlatformEvent } from "../contract/index.ts";
import { releaseHeld } from "../outbox/deliveries.ts";
import type { Services } from "../runtime/services.ts";
import { admitsGroup } from "./access.ts";
import { admit, type Verdict } from "./admission.ts";
import type { Claims } from "./claims.ts";
import { moveChat, touchConversation } from "./conversations.ts";
import { countWaiting, findMessage, insertMessage, laneOf, type Route } from "./messages.ts";
import { type Refusal, recordRefusal } from "./refusals.ts";
import type { Parsed } from "./webhook.ts";

export interface Arrival {
  message: number;
  conversation: number;
  route: Route;
  /** Deliveries that were held until this user wrote again are now free to go. */
  released: boolean;
}

/** What became of a message. A duplicate names the message that it repeats. */
export type Receipt = Arrival | { refusal: Refusal; message?: number };

export interface InboxLinks {
  onArrival(arrival: Arrival): void;
  onEvent(channel: LiveChannel, event: PlatformEvent): void;
}

/** The one way in. Its methods resolve once everything is on disk, with a receipt for each message. */
export class Inbox {
  constructor(
    private readonly services: Services,
    private readonly claims: Claims,
    private readonly links: InboxLinks,
  ) {}

  /** For a channel that fetches its own events, or is built in. */
  emit(channel: LiveChannel, events: PlatformEvent[], cursor?: string): Promise<Receipt[]> {
    if (channel.adapter.webhook) throw new Error("a webhook's events must pass verification");
    return this.#receive(channel, events, cursor);
  }

  accept(parsed: Parsed): Promise<Receipt[]> {
    return this.#receive(parsed.channel, parsed.payload.events);
  }

  async #receive(channel: LiveChannel, events: PlatformEvent[], cursor?: string): Promise<Receipt[]> {
    const { services } = this;
    if (events.length === 0 && cursor === undefined) return [];
    for (const event of events) if (event.type === "conversation") await this.#followMove(channel, event);

    const judged = events
      .filter((event) => event.type === "message")
      .map((event) => ({ event, verdict: admit(services, this.claims, channel, event) }));
    const work = (): Receipt[] => {
      if (cursor !== undefined) writeValue(services, channel.bot, "cursor", cursor);
      return judged.map(({ event, verdict }) => this.#store(channel, event, verdict));
    };
    // Strangers must not be able to wear out an SD card.
    const admitted = judged.some(({ verdict }) => "route" in verdict);
    const receipts = await (admitted ? services.store.commit(work) : services.store.note(work));

    if (judged.length > 0) channel.lastMessageAt = services.clock.now();
    for (const receipt of receipts) if ("route" in receipt) this.links.onArrival(receipt);
    for (const event of events) this.links.onEvent(channel, event);
    return receipts;
  }

  #store(channel: LiveChannel, event: MessageEvent, verdict: Verdict): Receipt {
    const { services } = this;
    const { store } = services;
    if ("refusal" in verdict) return this.#refuse(channel, event, verdict.refusal);
    const original = findMessage(store, channel.bot, event);
    if (original !== undefined) return { ...this.#refuse(channel, event, "duplicate"), message: original };

    const conversation = touchConversation(services, channel.name, event.conversation, event.sender);
    const room =
      laneOf(verdict.route) === "queue" ? services.config().turns.max_waiting - countWaiting(store, conversation) : 1;
    if (room < 0) return this.#refuse(channel, event, "too-many-waiting");
    const route = room === 0 ? "overflow" : verdict.route;
    const kept = route === "claim" ? { ...event, parts: [] } : event;
    const message = insertMessage(store, channel.bot, conversation, {
      route,
      receivedAt: services.clock.now(),
      event: kept,
    });
    channel.log.debug("stored a message", { message, route, chat: event.conversation.chat, sender: event.sender.id });
    return { message, conversation, route, released: releaseHeld(services, conversation, event) };
  }

  #refuse(channel: LiveChannel, event: MessageEvent, refusal: Refusal): { refusal: Refusal } {
    recordRefusal(this.services, channel.name, event, refusal);
    channel.log.debug("refused a message", { refusal, chat: event.conversation.chat, sender: event.sender.id });
    return { refusal };
  }

  async #followMove(channel: LiveChannel, { conversation, formerChat }: ConversationEvent): Promise<void> {
    if (formerChat === undefined || !admitsGroup(channel.config, [formerChat])) return;
    await this.services.store.commit(() => moveChat(this.services, channel.name, formerChat, conversation.chat));
    channel.log.info("a group has a new id, and keeps its access and history", {
      from: formerChat,
      to: conversation.chat,
    });
  }
}
