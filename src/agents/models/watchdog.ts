import type { Clock } from "../../contract/index.ts";

/** Barks once nothing has fed it for a while. Feeding only notes the time, so a token costs no timer. */
export class Watchdog {
  #fedAt = 0;
  #patienceMs?: number;
  #cancel?: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly bark: () => void,
  ) {}

  feed(patienceMs: number): void {
    this.#fedAt = this.clock.now();
    if (patienceMs === this.#patienceMs) return;
    this.#patienceMs = patienceMs;
    this.stop();
    this.#sleep(patienceMs, patienceMs);
  }

  stop(): void {
    this.#cancel?.();
  }

  #sleep(ms: number, patienceMs: number): void {
    const fedAt = this.#fedAt;
    this.#cancel = this.clock.after(ms, () => {
      const silentMs = this.clock.now() - this.#fedAt;
      // Fed since this timer was set, yet silent for longer than it ran, or for less than no time: the clock was set.
      const wasSet = silentMs < 0 || silentMs > ms + patienceMs;
      if (this.#fedAt === fedAt || (silentMs >= patienceMs && !wasSet)) this.bark();
      else this.#sleep(wasSet ? patienceMs : patienceMs - silentMs, patienceMs);
    });
  }
}
