import { type AdapterContext, type ListenContext, type MessageEvent, PlatformError } from "../../src/contract/index.ts";
import { type Answer, type Api, Refusal, textOf } from "./api.ts";
import type { Binding } from "./binding.ts";
import type { Settings } from "./definition.ts";
import { type Arrival, translate } from "./inbound.ts";

// WeChat refuses a poll at once, so one that is still open after this long has been accepted.
const ACCEPTED_AFTER_MS = 5000;
const SHORTEST_IDLE_POLL_MS = 1000;
const LONGEST_HOLD_MS = 5 * 60_000;
// Less than shared code waits for a connection to end.
const FINISH_READING_MS = 1500;
const MOST_REMEMBERED = 256;

/** The long poll. WeChat may never offer a message twice, so whatever it has handed over is stored, come what may. */
export class Receiver {
  /** A batch that could not be stored. The next connection begins with it. */
  #unstored: { events: MessageEvent[]; cursor: string | undefined } | undefined;
  /** The last connection ended in a fault. */
  #doubted = false;
  readonly #idsByFingerprint = new Map<string, string>();

  constructor(
    private readonly settings: Settings,
    private readonly api: Api,
    private readonly binding: Binding,
    private readonly context: AdapterContext,
  ) {}

  async listen(connection: ListenContext): Promise<void> {
    const { signal, alive, emit } = connection;
    const { clock, log } = this.context;
    let cursor = this.binding.read(this.#unstored?.cursor ?? connection.cursor) ?? "";
    let holdMs = this.settings.poll_seconds * 1000;
    const proveAlive = (): void => alive(holdMs + this.settings.grace_seconds * 1000);
    await this.#store(emit);

    const ended = new AbortController();
    let answered = false;
    this.#announce(AbortSignal.any([signal, ended.signal])).then((works) => works && !answered && proveAlive());
    try {
      for (;;) {
        signal.throwIfAborted();
        const startedAt = clock.now();
        const { msgs, get_updates_buf, longpolling_timeout_ms } = await this.#poll(cursor, signal);
        answered = true;
        const payloads: unknown[] = Array.isArray(msgs) ? msgs : [];
        const events = payloads.flatMap((one) => translate(one, this.binding, log)).map((one) => this.#identify(one));
        const next = textOf(get_updates_buf) || cursor;
        const moved = next !== cursor;
        cursor = next;
        if (events.length > 0 || moved)
          this.#unstored = { events, cursor: moved ? this.binding.stamp(next) : undefined };
        await this.#store(emit);

        if (Number(longpolling_timeout_ms) > 0) holdMs = Math.min(Number(longpolling_timeout_ms), LONGEST_HOLD_MS);
        proveAlive();
        // A server that answers at once with nothing new must not be asked in a tight loop.
        const restMs = payloads.length > 0 && moved ? 0 : startedAt + SHORTEST_IDLE_POLL_MS - clock.now();
        if (restMs > 0) await clock.sleep(Math.min(restMs, SHORTEST_IDLE_POLL_MS), signal);
      }
    } catch (error) {
      this.#doubted = error instanceof PlatformError;
      throw error;
    } finally {
      ended.abort();
    }
  }

  async #store(emit: ListenContext["emit"]): Promise<void> {
    if (this.#unstored) await emit(this.#unstored.events, this.#unstored.cursor);
    this.#unstored = undefined;
  }

  /**
   * Tells WeChat that the bot has started. A quiet poll takes longer than a new connection has to prove itself, so the
   * answer also stands in for the first poll's. Unless all is well, that poll must have been accepted too.
   */
  async #announce(signal: AbortSignal): Promise<boolean> {
    const { clock, log } = this.context;
    const fault = await this.api.call("msg/notifystart", {}, signal).then(
      () => undefined,
      (error: PlatformError) => error,
    );
    if (signal.aborted) return false;
    if (fault) log.debug(`WeChat was not told of the start: ${fault.message}`);
    if (fault && !(fault instanceof Refusal || fault.next === "fatal")) return false;
    if (fault || this.#doubted) await clock.sleep(ACCEPTED_AFTER_MS, signal);
    return !signal.aborted;
  }

  /** The signal ends the wait for an answer, but not the reading of one that has come. */
  async #poll(cursor: string, signal: AbortSignal): Promise<Answer> {
    const request = new AbortController();
    const cut = (): void => request.abort(signal.reason);
    let state: "waiting" | "reading" | "over" = "waiting";
    let cancelCut = (): void => {};
    // One turn of the event loop lets an answer that has reached the socket be seen.
    const end = (): void =>
      void setImmediate(() => {
        if (state === "waiting") cut();
        if (state === "reading") cancelCut = this.context.clock.after(FINISH_READING_MS, cut);
      });
    signal.addEventListener("abort", end);
    try {
      return await this.api.call("getupdates", { get_updates_buf: cursor }, request.signal, () => {
        state = "reading";
      });
    } finally {
      state = "over";
      cancelCut();
      signal.removeEventListener("abort", end);
    }
  }

  /** WeChat repeats a message within seconds, at times under a new id or none. Such a copy gets the first one's. */
  #identify({ event, fingerprint }: Arrival): MessageEvent {
    if (!fingerprint) return event;
    const ids = this.#idsByFingerprint;
    const id = ids.getOrInsert(fingerprint, event.id);
    if (ids.size > MOST_REMEMBERED) ids.delete(ids.keys().next().value as string);
    return { ...event, id };
  }
}
