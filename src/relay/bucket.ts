import type { Clock } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Rate } from "./limits.ts";

/** A token bucket. */
export class Bucket {
  #left: number;
  #at: number;

  constructor(
    private readonly clock: Clock,
    private readonly rate: Rate,
  ) {
    this.#left = rate.burst;
    this.#at = clock.now();
  }

  take(count = 1): boolean {
    const now = this.clock.now();
    // The clock may have been set back.
    const gained = (Math.max(0, now - this.#at) / SECOND) * this.rate.perSecond;
    this.#left = Math.min(this.rate.burst, this.#left + gained);
    this.#at = now;
    if (this.#left < count) return false;
    this.#left -= count;
    return true;
  }
}
