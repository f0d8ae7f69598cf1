import type { Capabilities, Content, PlatformError } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { finishesWithin } from "../runtime/signals.ts";
import type { Store } from "../store/store.ts";
import type { OpenDraft } from "./deliveries.ts";
import { lastBlockBreak } from "./markup/blocks.ts";
import type { Address } from "./outbox.ts";
import type { Pacer } from "./pacer.ts";
import { renderReply } from "./replies.ts";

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

// The answer must follow an update that is under way, or that update would overwrite it.
const LAST_UPDATE_MS = 2 * SECOND;

/** One message that shows an answer as it grows, by the platform's own means or by edits. */
export class Draft {
  #mode: OpenDraft["mode"] | "off";
  #record: DraftRecord | undefined;
  #plainOnly = false;
  /** Where the text in view starts, once the answer has outgrown one message. */
  #from = 0;
  #shown: { text: string; at: number } | undefined;
  #update: { done: Promise<void>; call: AbortController } | undefined;
  #closed = false;

  constructor(
    private readonly services: Services,
    private readonly pacer: Pacer,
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

  /** Brings the draft up to date, if it has changed and the platform's rates leave room. */
  async show(answer: string): Promise<void> {
    const content = this.#mode === "off" ? undefined : this.#view(answer);
    if (!content || !this.#needsShowing(content)) return;
    if (!this.pacer.takeSpare(this.address.conversation, this.capabilities.pacing)) return;
    const call = new AbortController();
    this.#update = { call, done: this.#push(content, call) };
    await this.#update.done;
    this.#update = undefined;
  }

  /** Resolves once the stored record is final. */
  async close(): Promise<void> {
    this.#closed = true;
    const update = this.#update;
    if (!update || !this.#stays) return;
    if (await finishesWithin(this.services.clock, LAST_UPDATE_MS, update.done)) return;
    update.call.abort();
    await update.done;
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
    if (this.#plainOnly || part.markup === null) return { text: part.plain, format: "plain" };
    return { text: part.markup, format: "markup" };
  }

  #needsShowing({ text }: Content): boolean {
    if (text !== this.#shown?.text) return true;
    const refreshMs = this.#mode === "native" ? this.address.channel.adapter.draft?.refreshMs : undefined;
    return refreshMs !== undefined && this.services.clock.now() - this.#shown.at >= refreshMs;
  }

  async #push(content: Content, call: AbortController): Promise<void> {
    const mode = this.#mode === "edit" ? "edit" : "native";
    const opening = this.#stays && !this.#record;
    if (opening && !(await this.#remember({ mode, handle: null }))) return;
    if (opening && this.#closed) return void (await this.#remember(undefined));
    try {
      const handle = await this.address.channel.call((signal) => this.#call(content, signal), call);
      this.#shown = { text: content.text, at: this.services.clock.now() };
      if (handle !== undefined && handle !== this.#record?.handle) await this.#remember({ mode, handle });
      else if (opening) this.#mode = "off";
    } catch (error) {
      await this.#recover(error as PlatformError, opening);
    }
  }

  async #call(content: Content, signal: AbortSignal): Promise<string | undefined> {
    const { address } = this;
    const { adapter } = address.channel;
    const handle = this.#record?.handle ?? undefined;
    if (this.#mode === "native") {
      return adapter.draft?.update(address, { ...content, id: (this.turn % 2 ** 30) + 1, handle }, signal);
    }
    const quote = address.conversation.kind === "group";
    const message = { ...content, key: crypto.randomUUID(), quote, possibleRepeat: false };
    if (handle === undefined) return (await adapter.send(address, message, signal)).id;
    await adapter.edit?.(address, handle, message, signal);
    return handle;
  }

  async #recover(error: PlatformError, opening: boolean): Promise<void> {
    const { channel, conversation } = this.address;
    channel.log.debug(`a draft update failed: ${error.message}`, { next: error.next });
    this.pacer.heed(conversation, error);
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
