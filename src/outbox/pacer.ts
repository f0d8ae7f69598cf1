import type { Capabilities, Clock, PlatformError, Rate } from "../contract/index.ts";
import type { StoredConversation } from "../inbox/conversations.ts";
import { Moments } from "../runtime/moments.ts";

type Chat = Pick<StoredConversation, "channel" | "chat">;
type Pacing = Capabilities["pacing"];

const chatKey = ({ channel, chat }: Chat): string => `${channel}\n${chat}`;

/** Keeps calls within a platform's rates, and away from a chat that it has told us to leave alone. */
export class Pacer {
  /** When each rate's whole burst is available again. */
  readonly #rested: Moments;
  readonly #pauses: Moments;

  constructor(private readonly clock: Clock) {
    this.#rested = new Moments(clock);
    this.#pauses = new Moments(clock);
  }

  /** Pauses the chat if the platform's refusal asked for a wait. */
  heed(chat: Chat, { details }: PlatformError): void {
    if (details.retryAfterMs) this.#pauses.set(chatKey(chat), Math.max(details.retryAfterMs, this.pausedMs(chat)));
  }

  pausedMs(chat: Chat): number {
    return this.#pauses.msUntil(chatKey(chat));
  }

  /** Books a send, and resolves when it may go. */
  async take(chat: Chat, pacing: Pacing, signal: AbortSignal): Promise<void> {
    const chatWaitMs = (): number => (pacing?.chat ? this.#waitMs(chatKey(chat), pacing.chat, 1) : 0);
    // The chat is booked last, or sends that had queued for the channel would reach it all at once.
    do {
      while (chatWaitMs() > 0 && !signal.aborted) await this.clock.sleep(chatWaitMs(), signal);
      if (!pacing?.channel) continue;
      const waitMs = this.#waitMs(chat.channel, pacing.channel, 1);
      this.#book(chat.channel, pacing.channel);
      if (waitMs > 0) await this.clock.sleep(waitMs, signal);
    } while (chatWaitMs() > 0 && !signal.aborted);
    if (pacing?.chat) this.#book(chatKey(chat), pacing.chat);
  }

  /** Books a call that can be done without, but only if that leaves half of each burst for answers. */
  takeSpare(chat: Chat, pacing: Pacing): boolean {
    const all = rates(chat, pacing);
    if (this.pausedMs(chat) > 0) return false;
    if (all.some(([key, rate]) => this.#waitMs(key, rate, 1 + Math.floor(rate.burst / 2)) > 0)) return false;
    for (const [key, rate] of all) this.#book(key, rate);
    return true;
  }

  #waitMs(key: string, { intervalMs, burst }: Rate, calls: number): number {
    return Math.round(this.#rested.msUntil(key) - (burst - calls) * intervalMs);
  }

  #book(key: string, rate: Rate): void {
    this.#rested.set(key, this.#rested.msUntil(key) + rate.intervalMs);
  }
}

function rates(chat: Chat, pacing: Pacing): [key: string, rate: Rate][] {
  const all: [string, Rate][] = [];
  if (pacing?.chat) all.push([chatKey(chat), pacing.chat]);
  if (pacing?.channel) all.push([chat.channel, pacing.channel]);
  return all;
}
