import { type ConnectionContext, type Logger, PlatformError, type StateEvent } from "../contract/index.ts";
import { backoffMs, MINUTE, SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { abortable, finishesWithin } from "../runtime/signals.ts";

export type Connect = (context: ConnectionContext) => Promise<void>;

// Long enough for an adapter to close its socket, so that two connections never overlap.
const WIND_DOWN_MS = 2 * SECOND;

/** Keeps one connection alive: ends it when it hangs, and makes it again for as long as the channel lives. */
export class Supervisor {
  readonly #life = new AbortController();
  /** Ends the current connection, or the current wait. */
  #step = new AbortController();
  #running: Promise<void> | undefined;
  #failures = 0;
  #down = false;
  lastAliveAt: number | undefined;

  constructor(
    private readonly services: Services,
    private readonly log: Logger,
    private readonly connect: Connect,
    private readonly report: (state: Omit<StateEvent, "type">) => void,
  ) {}

  start(): void {
    this.#running ??= this.#supervise();
  }

  async stop(): Promise<void> {
    this.#life.abort();
    this.#step.abort();
    await this.#running;
  }

  /** Ends the current connection with `fault`, or without one, the current wait. */
  interrupt(fault?: PlatformError): void {
    this.#step.abort(fault);
  }

  async #supervise(): Promise<void> {
    const { clock } = this.services;
    while (!this.#life.signal.aborted) {
      const startedAt = clock.now();
      const fault = await this.#liveOnce();
      if (this.#life.signal.aborted) return;
      this.#step = new AbortController();
      const waitMs = this.#react(fault, Math.max(0, clock.now() - startedAt));
      if (waitMs > 0) await clock.sleep(waitMs, this.#step.signal);
    }
  }

  async #liveOnce(): Promise<PlatformError | undefined> {
    const { clock, config } = this.services;
    const connection = new AbortController();
    this.#step = connection;
    let cancelDeadline = (): void => {};
    const expectWithin = (ms: number): void => {
      cancelDeadline();
      cancelDeadline = clock.after(ms, () => {
        const cure = "Check the network, and this channel's proxy if it needs one.";
        connection.abort(
          new PlatformError("retry", `the platform was silent for ${Math.round(ms / SECOND)} s`, { cure }),
        );
      });
    };
    const alive = (nextWithinMs: number): void => {
      if (connection.signal.aborted) return;
      expectWithin(nextWithinMs);
      this.#proveAlive();
    };
    expectWithin(config().connections.connect_seconds * SECOND);
    const life = (async () => this.connect({ signal: connection.signal, alive }))();
    try {
      await abortable(life, connection.signal);
      return undefined;
    } catch (error) {
      return error instanceof PlatformError ? error : new PlatformError("retry", messageOf(error));
    } finally {
      cancelDeadline();
      connection.abort();
      await finishesWithin(clock, WIND_DOWN_MS, life);
    }
  }

  #proveAlive(): void {
    if (this.#down || this.lastAliveAt === undefined) this.log.info(this.#down ? "receiving again" : "receiving");
    this.#down = false;
    this.lastAliveAt = this.services.clock.now();
    this.report({ state: "healthy" });
  }

  /** Reports how a connection ended, and returns the wait before the next. */
  #react(fault: PlatformError | undefined, livedMs: number): number {
    const settings = this.services.config().connections;
    const firstMs = settings.first_retry_seconds * SECOND;
    const longestMs = settings.longest_retry_seconds * SECOND;
    if (!fault) return Math.max(0, firstMs - livedMs);

    const { message: cause, details } = fault;
    const wasDown = this.#down;
    this.#down = true;
    if (fault.next === "login" || fault.next === "fatal") {
      this.report({ state: "parked", cause, cure: details.cure });
      return settings.parked_retry_minutes * MINUTE;
    }
    if (!wasDown) this.log.warn(`not receiving, and retrying until it does: ${cause}`, { cure: details.cure });
    this.report({ state: "retrying", cause, cure: details.cure });
    // A connection that works only for a moment keeps its count, or it would be made again at the fastest rate.
    this.#failures = !wasDown && livedMs > longestMs ? 1 : this.#failures + 1;
    return Math.max(details.retryAfterMs ?? 0, backoffMs(this.#failures, firstMs, longestMs));
  }
}
