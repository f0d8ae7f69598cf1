import type { Capabilities, Content, PlatformError } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { finishesWithin } from "../runtime/signals.ts";
import type { Store } from "../store/store.ts";
import { type Booking, Ledger } from "./allowances.ts";
import { finishDraftAgain, isDelivering, type OpenDraft } from "./deliveries.ts";
import { lastBlockBreak } from "./markup/blocks.ts";
import { measure } from "./markup/render.ts";
import type { Address, Outbox } from "./outbox.ts";
import { destinationOf, partLimit, renderReply } from "./replies.ts";

/** A draft as it is stored. Without a handle, the platform may or may not have shown it. */
export interface DraftRecord {
  mode: OpenDraft["mode"];
  handle: string | null;
}

export function storedDraft(store: Store, turn: number): DraftRecord | undefined {
  return store.get<DraftRecord>("SELECT mode, handle FROM drafts WHERE turn = ?", turn);
}

export function forgetDraft(store: Store, turn: number): void {
  store.run("DELETE FROM drafts WHERE turn = ?", turn);
}

// An answer lets an update that is under way land first, for this long from that update's start.
// Overtaking a later update costs one more edit; overtaking the opening one costs a marked repeat.
const UPDATE_GRACE_MS = SECOND / 2;
const OPENING_GRACE_MS = 2 * SECOND;

// An edited draft is an ordinary message, and must never pass for a whole answer.
const MORE_TO_COME = "…";

const PLAIN_OPENING = /^\p{L}[^\n*_`~[\]<>|#&\\]*(?<![!\s])/u;

/** One message that shows an answer as it grows, by the platform's own means or by edits. */
export class Draft {
  #mode: OpenDraft["mode"] | "off";
  #record: DraftRecord | undefined;
  #plainOnly = false;
  /** Where the text in view starts, once the answer has outgrown one message. */
  #from = 0;
  #shown: { text: string; at: number } | undefined;
  #update: { done: Promise<void>; call: AbortController; at: number } | undefined;
  #closed = false;
  /** The send that the draft takes, under an allowance. */
  #booking: Booking | undefined;
  updates = 0;

  constructor(
    private readonly services: Services,
    private readonly outbox: Outbox,
    private readonly address: Address,
    private readonly capabilities: Capabilities,
    private readonly turn: number,
    mode: OpenDraft["mode"],
  ) {
    this.#record = storedDraft(services.store, turn);
    // A second draft beside one that may be there would be an unmarked repeat.
    this.#mode = this.#record?.handle === null ? "off" : (this.#record?.mode ?? mode);
  }

  get visible(): boolean {
    return this.#shown !== undefined;
  }

  get mayBeVisible(): boolean {
    return this.visible || this.#record !== undefined;
  }

  /** Brings the draft up to date, if it has changed and the platform's rates leave room. */
  async show(answer: string): Promise<void> {
    const { services, outbox, address } = this;
    if (this.#mode === "off" || outbox.usableChannel(address) !== address.channel) return;
    if (this.updates >= (this.capabilities.maxDraftUpdates ?? Number.POSITIVE_INFINITY)) return;
    // A new draft would overtake the replies that are still on their way.
    if (!this.mayBeVisible && isDelivering(services.store, address.conversation.id)) return;
    const appendOnly = this.#mode === "native" && address.channel.adapter.draft?.appendOnly;
    const content = appendOnly ? this.#settledView(answer) : this.#view(answer);
    if (!content || !this.#needsShowing(content)) return;
    if (!outbox.pacer.takeSpare(address.conversation, this.capabilities.pacing)) return;
    const call = new AbortController();
    this.updates++;
    this.#update = { call, at: services.clock.now(), done: this.#push(content, call) };
    await this.#update.done;
    this.#update = undefined;
  }

  /** Resolves once the answer may go. */
  async close(): Promise<void> {
    const { clock } = this.services;
    this.#closed = true;
    const update = this.#update;
    if (!update) return;
    if (!this.#stays) return update.call.abort();
    const graceMs = update.at + (this.#record?.handle ? UPDATE_GRACE_MS : OPENING_GRACE_MS) - clock.now();
    if (graceMs > 0 && (await finishesWithin(clock, graceMs, update.done))) return;
    update.done
      .then(() => this.#undoLateUpdate())
      .catch((error) => this.address.channel.log.debug(`a draft was not finished again: ${messageOf(error)}`));
  }

  /** An update that the answer has overtaken may have landed on top of it. */
  async #undoLateUpdate(): Promise<void> {
    const { services, turn } = this;
    const { store } = services;
    const { mode, handle } = this.#record ?? {};
    if (!mode || !handle) return;
    await store.note(() => {
      if (!store.get("SELECT 1 FROM turns WHERE id = ?", turn)) return;
      forgetDraft(store, turn);
      finishDraftAgain(services, turn, { mode, handle });
    });
    this.outbox.wake(this.address.conversation.id);
  }

  get #stays(): boolean {
    return this.#mode === "edit" || this.address.channel.adapter.draft?.finish !== undefined;
  }

  /** The last part of the answer. Blocks before it are not rendered again, so a long answer costs no more a time. */
  #view(answer: string): Content | undefined {
    const parts = renderReply({ markdown: answer.slice(this.#from) }, this.capabilities);
    if (parts.length > 1) this.#from = lastBlockBreak(answer, this.#from);
    const part = parts.at(-1);
    if (!part) return undefined;
    const markup = this.#plainOnly ? null : part.markup;
    const mark = markup === null ? MORE_TO_COME : this.capabilities.dialect.text(MORE_TO_COME);
    const text = markup ?? part.plain;
    return { text: this.#mode === "edit" ? `${text}\n\n${mark}` : text, format: markup === null ? "plain" : "markup" };
  }

  /** Only what the final message will begin with too: finished blocks, and words before the next block's first markup. */
  #settledView(answer: string): Content | undefined {
    // A restart may have left a draft that began otherwise.
    if (this.#record && !this.#shown) return undefined;
    this.#from = lastBlockBreak(answer, this.#from);
    const settled = answer.slice(0, this.#from) + (PLAIN_OPENING.exec(answer.slice(this.#from))?.[0] ?? "");
    const { size, unit } = partLimit(this.capabilities);
    // Past half of a message, the final one might be split before this point.
    const text =
      measure(settled, unit) <= size / 2 ? renderReply({ markdown: settled }, this.capabilities)[0]?.markup : undefined;
    return text?.startsWith(this.#shown?.text ?? "") ? { text, format: "markup" } : undefined;
  }

  #needsShowing({ text }: Content): boolean {
    if (text !== this.#shown?.text) return true;
    const refreshMs = this.#mode === "native" ? this.address.channel.adapter.draft?.refreshMs : undefined;
    return refreshMs !== undefined && this.services.clock.now() - this.#shown.at >= refreshMs;
  }

  async #push(content: Content, call: AbortController): Promise<void> {
    const mode = this.#mode === "edit" ? "edit" : "native";
    const opening = this.#stays && !this.#record;
    if (opening && !((await this.#book()) && (await this.#remember({ mode, handle: null })))) return;
    if (opening && this.#closed) return void (await this.#remember(undefined));
    try {
      const handle = await this.address.channel.call((signal) => this.#call(content, signal), { call });
      this.#shown = { text: content.text, at: this.services.clock.now() };
      if (handle !== undefined && handle !== this.#record?.handle) await this.#remember({ mode, handle });
      else if (opening) this.#mode = "off";
    } catch (error) {
      await this.#recover(error as PlatformError, opening);
    }
  }

  async #call(content: Content, signal: AbortSignal): Promise<string | undefined> {
    const { inReplyTo = this.address.inReplyTo, sequence } = this.#booking ?? {};
    const to = { ...destinationOf({ ...this.address, inReplyTo }), sequence };
    const { adapter } = this.address.channel;
    const handle = this.#record?.handle ?? undefined;
    if (this.#mode === "native") {
      return adapter.draft?.update(to, { ...content, id: (this.turn % 2 ** 30) + 1, handle }, signal);
    }
    const quote = to.conversation.kind === "group";
    const message = { ...content, key: crypto.randomUUID(), quote, possibleRepeat: false };
    if (handle === undefined) return (await adapter.send(to, message, signal)).id;
    await adapter.edit?.(to, handle, message, signal);
    return handle;
  }

  async #recover(error: PlatformError, opening: boolean): Promise<void> {
    const { channel, conversation } = this.address;
    channel.log.debug(`a draft update failed: ${error.message}`, { next: error.next });
    this.outbox.pacer.heed(conversation, error);
    if (error.next === "unknown") {
      if (opening) this.#mode = "off";
      return;
    }
    if (opening) await this.#remember(undefined);
    if (error.next === "retry") return;
    if (error.next === "plainer" && !this.#plainOnly) this.#plainOnly = true;
    else if (error.next === "anew" && this.#mode === "native" && !this.#record && channel.adapter.edit)
      this.#mode = "edit";
    else this.#mode = "off";
  }

  /** Says whether the draft may be opened. One send stays free, in case it cannot be finished. */
  async #book(): Promise<boolean> {
    const { services, address } = this;
    const { allowance } = this.capabilities;
    if (!allowance || this.#booking) return true;
    const ledger = new Ledger(services, address.conversation.id, allowance);
    this.#booking = await services.store.commit(() => ledger.book(address.inReplyTo?.id, 1)).catch(() => undefined);
    if (!this.#booking) this.#mode = "off";
    return this.#booking !== undefined;
  }

  /** Says whether the record was stored. A draft that a restart could not find is not worth going on with. */
  async #remember(record: DraftRecord | undefined): Promise<boolean> {
    const { store } = this.services;
    try {
      await store.note(() => {
        if (record) store.run("INSERT OR REPLACE INTO drafts VALUES (?, ?, ?)", this.turn, record.mode, record.handle);
        else forgetDraft(store, this.turn);
      });
      this.#record = record;
      return true;
    } catch {
      this.#mode = "off";
      return false;
    }
  }
}
