import type { ModelConfig } from "../../config/config.ts";
import type { Clock } from "../../contract/index.ts";
import { backoffMs, SECOND, steady } from "../../runtime/clock.ts";
import type { Advice } from "./failures.ts";

const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 4 * SECOND;

/** One request's allowance of further tries. Each allowance starts at the first failure of its kind. */
export class Retries {
  readonly #endsAt: { backoff?: number; loading?: number } = {};
  readonly #now: () => number;
  #failures = 0;
  #repeated = false;

  constructor(
    private readonly config: ModelConfig,
    clock: Clock,
    /** Never waits. */
    private readonly impatient: boolean,
  ) {
    this.#now = steady(clock);
  }

  /** How long to wait before the next try, or undefined to give up. */
  waitMs({ retry, retryAfterMs = 0 }: Advice): number | undefined {
    if (!retry) return undefined;
    if (retry === "once") {
      if (this.#repeated) return undefined;
      this.#repeated = true;
      return 0;
    }
    if (this.impatient) return undefined;
    const now = this.#now();
    const seconds = retry === "loading" ? this.config.first_token_seconds : this.config.retry_seconds;
    this.#endsAt[retry] ??= now + seconds * SECOND;
    const leftMs = this.#endsAt[retry] - now;
    if (leftMs <= 0 || retryAfterMs > leftMs) return undefined;
    return Math.min(leftMs, Math.max(retryAfterMs, backoffMs(++this.#failures, FIRST_WAIT_MS, LONGEST_WAIT_MS)));
  }
}
