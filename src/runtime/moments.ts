import type { Clock } from "../contract/index.ts";

/** Moments in the future, by key. Those that have passed are forgotten, so idle keys leave memory. */
export class Moments {
  readonly #moments = new Map<string, number>();
  #sweepAtSize = 64;

  constructor(private readonly clock: Clock) {}

  msUntil(key: string): number {
    return Math.max(0, (this.#moments.get(key) ?? 0) - this.clock.now());
  }

  set(key: string, msFromNow: number): void {
    this.#moments.set(key, this.clock.now() + msFromNow);
    if (this.#moments.size < this.#sweepAtSize) return;
    for (const other of this.#moments.keys()) if (this.msUntil(other) === 0) this.#moments.delete(other);
    this.#sweepAtSize = 64 + 2 * this.#moments.size;
  }
}
