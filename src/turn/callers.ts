import type { Ending } from "../contract/index.ts";
import type { Receipt } from "../inbox/inbox.ts";
import { deferralOf } from "../inbox/messages.ts";
import type { Media } from "../media/media.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Turn } from "./turn.ts";

export interface OperatorEnding extends Ending {
  detail?: string;
}

interface Caller {
  onText?(delta: string): void;
  /** The replies of the message that they first waited for, if they now wait for one that it led to. */
  earlier?: Ending["replies"];
  resolve(ending: OperatorEnding | undefined): void;
}

interface EndedTurn {
  id: number;
  conversation: number;
  outcome: Ending["outcome"];
  reason: string | null;
  detail: string | null;
}

/** Those who keep a request open until their message has ended, and take its replies in place of the adapter. */
export class Callers {
  readonly #waiting = new Map<number, Set<Caller>>();
  readonly #sequels = new Map<number, number>();
  /** Of each running turn that has paused, the last delivery that its callers have taken. */
  readonly #taken = new Map<number, number>();

  constructor(
    private readonly services: Services,
    private readonly media: Pick<Media, "open">,
  ) {}

  /** Gives undefined if the caller hangs up or Turnpike stops first. The turn goes on either way. */
  wait(receipt: Receipt, signal: AbortSignal, onText?: Caller["onText"]): Promise<OperatorEnding | undefined> {
    if ("heard" in receipt) return Promise.resolve({ outcome: "silent", reason: "context", replies: [] });
    if ("refusal" in receipt && receipt.message === undefined) {
      return Promise.resolve({ outcome: "refused", reason: receipt.refusal, replies: [] });
    }
    const message = receipt.message as number;
    if (signal.aborted) return Promise.resolve(undefined);
    const ended = "refusal" in receipt ? this.#handOver(message) : undefined;
    if (ended) return Promise.resolve(ended);
    return new Promise((resolve) => {
      const caller = { onText, resolve };
      const callers = this.#waiting.getOrInsertComputed(message, () => new Set()).add(caller);
      signal.addEventListener("abort", () => {
        callers.delete(caller);
        resolve(undefined);
      });
    });
  }

  awaits(message: number): boolean {
    return (this.#waiting.get(message)?.size ?? 0) > 0;
  }

  /** Says whether anybody was shown it. */
  stream(message: number, delta: string): boolean {
    let shown = false;
    for (const { onText } of this.#waiting.get(message) ?? []) {
      onText?.(delta);
      shown ||= onText !== undefined;
    }
    return shown;
  }

  /** Whoever waits for `message` will also wait for `sequel`, a later one in the same conversation. */
  waitOn(message: number, sequel: number): void {
    this.#sequels.set(message, sequel);
  }

  /** Call once the message's turn is committed. `claimed` says that the adapter was not to send its replies. */
  answer(message: number, claimed: boolean): void {
    const [callers, sequel] = [this.#waiting.get(message), this.#sequels.get(message)];
    this.#waiting.delete(message);
    this.#sequels.delete(message);
    const ending = callers?.size ? this.#handOver(message, claimed) : undefined;
    this.#taken.delete(message);
    if (!callers?.size) return;
    if (sequel !== undefined) this.#waiting.set(sequel, callers);
    for (const caller of callers) {
      const replies = [...(caller.earlier ?? []), ...(ending?.replies ?? [])];
      // Streamed text would come before the replies that it follows.
      if (sequel !== undefined) Object.assign(caller, { earlier: replies, onText: undefined });
      else caller.resolve(ending && { ...ending, replies });
    }
  }

  /** A turn that waits for a decision lets its callers go with what it has said, or they could never be asked. */
  pause({ id, address, messages }: Turn, reason: string): void {
    const callers = messages.flatMap((message) => [...(this.#waiting.get(message.id) ?? [])]);
    if (callers.length === 0) return;
    for (const message of messages) this.#waiting.delete(message.id);
    const replies = this.#take(id, address.conversation.id, true);
    const last = this.services.store.get<{ id: number }>("SELECT max(id) AS id FROM deliveries WHERE turn = ?", id);
    this.#taken.set(id, last?.id ?? 0);
    for (const { earlier = [], resolve } of callers)
      resolve({ outcome: "blocked", reason, replies: [...earlier, ...replies] });
  }

  dismissAll(): void {
    for (const callers of this.#waiting.values()) for (const caller of callers) caller.resolve(undefined);
    this.#waiting.clear();
  }

  #handOver(message: number, claimed = false): OperatorEnding | undefined {
    const ended = this.services.store.get<EndedTurn>(
      "SELECT t.id, t.conversation, outcome, reason, detail FROM messages m JOIN turns t ON t.id = m.turn WHERE m.id = ?",
      message,
    );
    const turn = ended ?? deferralOf(this.services.store, message);
    if (!turn) return undefined;
    const replies = this.#take(turn.id, turn.conversation, claimed);
    return { outcome: turn.outcome, reason: turn.reason ?? undefined, detail: turn.detail ?? undefined, replies };
  }

  #take(turn: number, conversation: number, claimed: boolean): Ending["replies"] {
    const { store, clock, log } = this.services;
    const sql =
      "SELECT coalesce(markup, plain) AS text, attachment FROM deliveries WHERE turn = ? AND id > ? ORDER BY position, id";
    const replies = store
      .all<{ text: string; attachment: number | null }>(sql, turn, this.#taken.get(turn) ?? 0)
      .map(({ text, attachment }) =>
        attachment === null ? { text } : { text, attachment: this.media.open(conversation, attachment) },
      );
    // A caller that comes back for replies which the adapter could not deliver has now received them.
    const markSent = `UPDATE deliveries SET state = 'sent', detail = NULL, ended_at = ?
      WHERE turn = ? AND (state IN ('failed', 'expired', 'uncertain') OR (? AND state = 'sending'))`;
    store
      .note(() => store.run(markSent, clock.now(), turn, claimed))
      .catch((error) => log.warn(`replies were handed to their caller but not recorded: ${messageOf(error)}`));
    return replies;
  }
}
