import { isExternalAgent } from "../config/features/external-agents.ts";
import type { Gateway } from "../gateway.ts";
import { AnswerStream, type Seen } from "../outbox/stream.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import { sayAside } from "./saying.ts";
import type { LinkedTurn } from "./turn.ts";

/** Shows those who wait that their turn is alive: signs, a word about the queue, and the answer as it comes. */
export class Progress {
  readonly #stream: AnswerStream | undefined;
  #hooked = false;
  #callerSaw = false;
  #cancelQueueNotice: (() => void) | undefined;
  #toldOfQueue = false;
  firstTextAt: number | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly turn: LinkedTurn,
  ) {
    const awaited = turn.messages.some(({ id }) => gateway.callers.awaits(id));
    this.#stream = awaited
      ? undefined
      : new AnswerStream(gateway, gateway.outbox, turn.address, turn.id, this.#mayShow);
  }

  /** Text that a sending hook has not seen must not be shown. A reload may add one, and what follows a gap stays hidden. */
  readonly #mayShow = (): boolean => {
    this.#hooked ||= this.gateway.hooks.has("messageSending");
    return !this.#hooked && this.turn.link.reply !== "explicit";
  };

  readonly onText = (delta: string): void => {
    this.firstTextAt ??= this.gateway.clock.now();
    this.#stream?.append(delta);
    if (!this.#mayShow()) return;
    for (const { id } of this.turn.messages) if (this.gateway.callers.stream(id, delta)) this.#callerSaw = true;
  };

  readonly onQueued = (queued: boolean): void => {
    const { gateway, turn } = this;
    this.#cancelQueueNotice?.();
    if (!queued || this.#toldOfQueue || !this.#stream) return;
    this.#cancelQueueNotice = gateway.clock.after(turn.config.turns.queue_notice_seconds * SECOND, () => {
      this.#toldOfQueue = true;
      const { queued } = isExternalAgent(turn.config, turn.agent) ? turn.notices.external : turn.notices;
      sayAside(gateway, turn, [{ plain: queued }], false).catch((error) =>
        turn.address.channel.log.debug(`the queue notice was not sent: ${messageOf(error)}`),
      );
    });
  };

  async close(): Promise<Seen> {
    this.#cancelQueueNotice?.();
    return (await this.#stream?.close()) ?? { any: this.#callerSaw };
  }
}
