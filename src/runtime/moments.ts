import type { Clock } from "../contract/index.ts";
import { steady } from "./clock.ts";

/** Moments in the future, by key. Those that have passed are forgotten, so idle keys leave memory. */
export class Moments {
  readonly #moments = new Map<string, number>();
  readonly #now: () => number;
  #sweepAtSize = 64;

  constructor(clock: Clock) {
    this.#now = steady(clock);
  }

  msUntil(key: string): number {
    return Math.max(0, (this.#moments.get(key) ?? 0) - this.#now());
  }

  set(key: string, msFromNow: number): void {
    this.#moments.set(key, this.#now() + msFromNow);
    if (this.#moments.size < this.#sweepAtSize) return;
    for (const other of this.#moments.keys()) if (this.msUntil(other) === 0) this.#moments.delete(other);
    this.#sweepAtSize = 64 + 2 * this.#moments.size;
  }
}
