import { isBuiltIn } from "../channels/built-in.ts";
import type { Channel, LiveChannel } from "../channels/channel.ts";
import type { Channels } from "../channels/channels.ts";
import type { Conversation } from "../contract/index.ts";
import { conversationById, kindOf, lastPrivateConversation, touchConversation } from "../inbox/conversations.ts";
import { type Notices, noticesIn } from "../notices/index.ts";
import { HOUR } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { Address, Outbox } from "./outbox.ts";

/** The private chat with a sender, if it is known or follows from their id. */
export function privateChatWith(store: Store, channel: LiveChannel, sender: string): Conversation | undefined {
  const known = lastPrivateConversation(store, channel.name, sender);
  if (known !== undefined) return conversationById(store, known);
  const chat = channel.adapter.privateChat?.(sender);
  return chat && kindOf(store, channel.name, chat) !== "group" ? { chat, kind: "private" } : undefined;
}

/** Call inside a write. */
export function privateAddress(services: Services, channel: LiveChannel, sender: string): Address | undefined {
  const { store } = services;
  const chat = privateChatWith(store, channel, sender);
  const id =
    lastPrivateConversation(store, channel.name, sender) ??
    (chat && touchConversation(services, channel.name, chat, { id: sender }));
  const conversation = id === undefined ? undefined : conversationById(store, id);
  return conversation && { channel, conversation };
}

/** The private chat with each of a channel's admins who can be reached. Call inside a write. */
export function adminAddresses(services: Services, channel: Channel): Address[] {
  if (!channel.isLive() || isBuiltIn(channel.name) || channel.health.state === "parked") return [];
  return channel.config.admins.flatMap((admin) => privateAddress(services, channel, admin) ?? []);
}

const REPEAT_MS = 24 * HOUR;

/** What admins are told unasked: in private, on every channel that works. */
export class Alerts {
  readonly #watched = new Set<{ channel: string | undefined }>();
  readonly #reportedAt = new Map<string, number>();

  constructor(
    private readonly services: Services,
    private readonly channels: Channels,
    private readonly outbox: Outbox,
  ) {}

  tell(word: (notices: Notices) => string, parkedChannel?: string): void {
    const { store, redactor, config, log } = this.services;
    const plain = redactor.redact(word(noticesIn(config().server.language)));
    const write = (): void => {
      for (const address of this.channels.all().flatMap((channel) => adminAddresses(this.services, channel))) {
        this.outbox.post(address, [{ plain }], { parkedChannel });
      }
    };
    store.commit(write).catch((error) => log.error(`admins were not told: ${messageOf(error)}`));
  }

  /** For a fault of a channel that goes on working. Each cause is told once a day. */
  report(channel: string, cause: string, cure: string): void {
    const now = this.services.clock.now();
    for (const [key, at] of this.#reportedAt) if (now - at >= REPEAT_MS) this.#reportedAt.delete(key);
    const key = `${channel} ${cause}`;
    if (this.#reportedAt.has(key)) return;
    this.#reportedAt.set(key, now);
    this.tell((notices) => notices.channelNeedsAdmin(channel, cause, cure));
  }

  parked(channel: string, cause: string, cure: string): void {
    if (this.#watched.values().some((watch) => watch.channel === channel)) return;
    this.tell((notices) => notices.channelParked(channel, cause, cure), channel);
  }

  /** An alert that still waits would now be untrue, and would spend a reply allowance. */
  recovered(channel: string): void {
    const { store, clock, log } = this.services;
    const waiting = "state != 'sent' AND state IN ('queued', 'held') AND parked_channel = ?";
    if (!store.get(`SELECT 1 FROM deliveries WHERE ${waiting}`, channel)) return;
    const drop = `UPDATE deliveries SET state = 'dropped', detail = 'the channel works again', ended_at = ? WHERE ${waiting}`;
    store
      .note(() => store.run(drop, clock.now(), channel))
      .catch((error) => log.warn(`an alert was not withdrawn: ${messageOf(error)}`));
  }

  /** While the operator is looking at a channel, nobody needs to hear that it is parked. Returns what ends this. */
  watch(channel: string | undefined): () => void {
    const watch = { channel };
    this.#watched.add(watch);
    return () => void this.#watched.delete(watch);
  }
}
