import type { Capabilities, StreamingMode } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { hasDeliveries } from "./deliveries.ts";
import { Draft, storedDraft } from "./draft.ts";
import { lastBlockBreak } from "./markup/blocks.ts";
import type { Address, Outbox } from "./outbox.ts";
import { showReaction, showTyping } from "./signs.ts";

/** What the chat has seen of an answer by the time that it ends. */
export interface Seen {
  /** What is left of the answer, if its start has already gone as messages of its own. */
  rest?: string;
  /** Whether any of the answer was shown. */
  any: boolean;
}

const SPREAD = 1.6;

/** The operator's choice where the adapter can do it, else the adapter's own. */
function streamingMode({ channel }: Address, { streaming, allowance }: Capabilities): StreamingMode {
  const { adapter, config } = channel;
  const possible = {
    auto: false,
    native: streaming === "native",
    edit: !!adapter.edit,
    multi: !allowance,
    buffered: true,
  };
  return config.streaming !== "auto" && possible[config.streaming] ? config.streaming : streaming;
}

/** Shows one answer while it is being written: typing at first, then whatever the streaming mode allows. */
export class AnswerStream {
  readonly #capabilities: Capabilities;
  readonly #mode: StreamingMode;
  readonly #stopTyping: () => void;
  readonly #removeReaction: () => void;
  #draft: Draft | undefined;
  #text = "";
  #postedLength = 0;
  #repeats = false;
  #cancelTimer: (() => void) | undefined;
  #posting: Promise<void> | undefined;
  #closed = false;

  constructor(
    private readonly services: Services,
    private readonly outbox: Outbox,
    private readonly address: Address,
    private readonly turn: number,
    /** Once this says no, the rest of the text is only kept, for `close`. */
    private readonly mayShow: () => boolean = () => true,
  ) {
    this.#capabilities = address.channel.adapter.capabilities(address.conversation);
    const mode = streamingMode(address, this.#capabilities);
    // The answer's start belongs in the draft that an earlier run left.
    this.#mode = mode === "multi" && storedDraft(services.store, turn) ? "buffered" : mode;
    this.#stopTyping = showTyping(services, outbox, address);
    this.#removeReaction = showReaction(services, outbox, address);
  }

  append(delta: string): void {
    if (this.#mode === "buffered" || this.#closed) return;
    this.#text += delta;
    this.#cancelTimer ??= this.#tickIn(this.services.config().turns.draft_delay_seconds * SECOND);
  }

  /** Call on every ending. A draft that stays in the chat is left in the store, for the final message to replace. */
  async close(): Promise<Seen> {
    this.#closed = true;
    this.#cancelTimer?.();
    this.#stopTyping();
    this.#removeReaction();
    await (this.#draft?.close() ?? this.#posting);
    if (this.#postedLength > 0) return { rest: this.#text.slice(this.#postedLength), any: true };
    return { any: this.#draft?.mayBeVisible ?? false };
  }

  #tickIn(ms: number): () => void {
    return this.services.clock.after(ms, async () => {
      if (!this.mayShow()) return;
      try {
        await this.#tick();
      } catch (error) {
        this.address.channel.log.warn(`an answer could not be streamed: ${messageOf(error)}`);
        return;
      }
      if (!this.#closed) this.#cancelTimer = this.#tickIn(this.#intervalMs);
    });
  }

  /** Updates that are few are spread, so that they last through a long answer too. */
  get #intervalMs(): number {
    const { draftIntervalMs = SECOND, maxDraftUpdates } = this.#capabilities;
    return maxDraftUpdates === undefined ? draftIntervalMs : draftIntervalMs * SPREAD ** (this.#draft?.updates ?? 0);
  }

  async #tick(): Promise<void> {
    if (this.#mode === "native" || this.#mode === "edit") {
      const { services, outbox, address, turn } = this;
      this.#draft ??= new Draft(services, outbox, address, this.#capabilities, turn, this.#mode);
      await this.#draft.show(this.#text);
      if (this.#draft.visible) this.#stopTyping();
    } else {
      const posting = this.#postParagraphs();
      this.#posting = posting.catch(() => {});
      await posting;
    }
  }

  async #postParagraphs(): Promise<void> {
    const { store } = this.services;
    const { turn, address } = this;
    const end = lastBlockBreak(this.#text, this.#postedLength);
    if (end === this.#postedLength) return;
    const markdown = this.#text.slice(this.#postedLength, end);
    const continued = this.#postedLength > 0;
    if (!continued) this.#repeats = hasDeliveries(store, turn);
    await store.note(() =>
      this.outbox.post(address, [{ markdown }], { turn, continued, possibleRepeat: this.#repeats }),
    );
    this.#postedLength = end;
  }
}
