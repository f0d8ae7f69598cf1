import { PlatformError } from "../errors.ts";
import type { Clock } from "../services.ts";

/**
 * One socket's life, whichever library holds the socket. Its handlers call `end`, `fail` or `lose`, and the first call
 * counts. The socket is to be closed once `run` has settled.
 */
export class SocketLife<Ending = void> {
  /** No more frames are to be taken, though those that were may still be acknowledged. */
  closing = false;
  readonly #ended = Promise.withResolvers<Ending | undefined>();
  readonly #underWay = new Set<Promise<unknown>>();
  #cancelTimer = (): void => {};

  constructor(
    private readonly clock: Clock,
    private readonly signal: AbortSignal,
  ) {}

  end(ending?: Ending): void {
    this.#ended.resolve(ending);
  }

  fail(error: unknown): void {
    this.#ended.reject(error);
  }

  /** Fails as a connection does that could not be made, or broke. */
  lose(cause: string): void {
    this.fail(new PlatformError("retry", cause, { cure: "Check the network, and that the proxy allows WebSockets." }));
  }

  /** A life has one timer, so this replaces whatever was due. */
  after(ms: number, action: () => void): void {
    this.#cancelTimer();
    if (!this.closing) this.#cancelTimer = this.clock.after(ms, action);
  }

  /** A heartbeat, on that same timer. */
  every(ms: number, beat: () => void): void {
    this.after(ms, () => {
      beat();
      this.every(ms, beat);
    });
  }

  /** Makes `run` wait for work that needs the socket, such as storing an event and then acknowledging it. */
  keepOpenFor<T>(work: Promise<T>): Promise<T> {
    this.#underWay.add(work);
    return work.finally(() => this.#underWay.delete(work));
  }

  /** Waits for `opening`, if there is one, and for the end. It gives undefined if that was the signal's. */
  async run(opening?: Promise<unknown>): Promise<Ending | undefined> {
    const stop = (): void => this.end();
    if (this.signal.aborted) stop();
    this.signal.addEventListener("abort", stop);
    try {
      return (await Promise.all([this.#ended.promise, opening]))[0];
    } finally {
      this.signal.removeEventListener("abort", stop);
      this.closing = true;
      this.#cancelTimer();
      await Promise.allSettled(this.#underWay);
    }
  }
}
