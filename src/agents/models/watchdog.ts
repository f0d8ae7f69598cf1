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
      const leftMs = this.#fedAt + patienceMs - this.clock.now();
      if (this.#fedAt === fedAt || leftMs <= 0) this.bark();
      // A board without a battery may set its clock back, which must not lengthen the wait.
      else this.#sleep(Math.min(leftMs, patienceMs), patienceMs);
    });
  }
}
