import * as z from "zod";
import {
  type AdapterContext,
  type Destination,
  type DraftUpdate,
  type NativeDraft,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Api, isRefusal, path } from "./api.ts";
import { finalCard, markdownOf, STREAMED_ELEMENT, streamingCard } from "./markup.ts";
import type { Outbound } from "./outbound.ts";

const CARDS = "/open-apis/cardkit/v1/cards";
const STREAM_CLOSED = [200850, 300309];
const OUT_OF_ORDER = 300317;
const LEAP_MS = 3_600_000;

const created = z.object({ data: z.object({ card_id: z.string() }) });

interface Handle {
  card: string;
  message: string;
  openedAt: number;
}

/**
 * Drafts as CardKit cards. Each change needs a higher number than the card's last. That number is the card's age in
 * milliseconds, which fits 31 bits for its 14 days, so neither a lost answer nor a restart puts it out of step, and
 * the handle never has to be stored again.
 */
export class StreamingCards implements NativeDraft {
  #time = 0;

  constructor(
    private readonly api: Api,
    private readonly outbound: Outbound,
    private readonly context: AdapterContext,
  ) {}

  async update(to: Destination, draft: DraftUpdate, signal: AbortSignal): Promise<string> {
    if (!draft.handle) return JSON.stringify(await this.#open(to, draft, signal));
    const handle: Handle = JSON.parse(draft.handle);
    const element = `/elements/${STREAMED_ELEMENT}/content`;
    await this.#put(handle, element, { content: markdownOf(draft) }, signal).catch((error) => {
      // Lark ends streaming after ten minutes, and still takes a whole card.
      if (!isRefusal(error, ...STREAM_CLOSED)) throw error;
      return this.#replace(handle, streamingCard(draft), signal);
    });
    return draft.handle;
  }

  async finish(to: Destination, stored: string, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const handle: Handle = JSON.parse(stored);
    const card = finalCard(message, to.conversation);
    const finishing = this.#replace(handle, card, signal).catch((error) => {
      if (!isRefusal(error, OUT_OF_ORDER)) throw error;
      // The clock has gone back, as it does when a board without a battery restarts.
      this.#time += LEAP_MS;
      return this.#replace(handle, card, signal);
    });
    await this.outbound.orRecall(finishing, handle.message, message, signal);
    return { id: handle.message };
  }

  async #open(to: Destination, draft: DraftUpdate, signal: AbortSignal): Promise<Handle> {
    const body = { type: "card_json", data: streamingCard(draft) };
    const { data } = await this.api
      .call({ to: "create a streaming card", method: "POST", path: CARDS, body, answer: created }, signal)
      .catch((error) => {
        if (!(error instanceof PlatformError) || error.next !== "fatal") throw error;
        this.context.log.warn(`streaming by edits: ${error.message}`, { cure: error.details.cure });
        throw new PlatformError("anew", error.message, error.details);
      });
    const message = {
      msg_type: "interactive",
      content: JSON.stringify({ type: "card", data }),
      uuid: crypto.randomUUID(),
    };
    const show = (): Promise<string> => this.outbound.post(to, message, to.conversation.kind === "group", signal);
    // A card whose id is not learnt now stays unfinished for good, and only this call knows the uuid to ask with.
    const id = await show().catch((error) => {
      if (!(error instanceof PlatformError) || error.next !== "unknown") throw error;
      return show().catch(() => Promise.reject(error));
    });
    return { card: data.card_id, message: id, openedAt: this.#tick() };
  }

  #replace(handle: Handle, data: string, signal: AbortSignal): Promise<unknown> {
    return this.#put(handle, "", { card: { type: "card_json", data } }, signal);
  }

  #put({ card, openedAt }: Handle, part: string, change: object, signal: AbortSignal): Promise<unknown> {
    const body = { ...change, sequence: this.#tick(openedAt) - openedAt };
    return this.api.call({ to: "update a card", method: "PUT", path: CARDS + path`/${card}` + part, body }, signal);
  }

  /** The time, but always later than the last one given and than `after`. */
  #tick(after = 0): number {
    this.#time = Math.max(Math.floor(this.context.clock.now()), this.#time + 1, after + 1);
    return this.#time;
  }
}
