import type { Gateway } from "../gateway.ts";
import { DAY } from "../runtime/clock.ts";
import type { Codes } from "./codes.ts";
import type { Erasures } from "./erasures.ts";

/** Holds what linking and erasing keep in memory. Each part loads when it is first needed. */
export class Identities {
  #codes: Promise<Codes> | undefined;
  #erasures: Promise<Erasures> | undefined;

  constructor(private readonly gateway: () => Gateway) {}

  codes(): Promise<Codes> {
    this.#codes ??= import("./codes.ts").then(({ Codes }) => new Codes(this.gateway()));
    return this.#codes;
  }

  erasures(): Promise<Erasures> {
    this.#erasures ??= import("./erasures.ts").then(({ Erasures }) => new Erasures(this.gateway()));
    return this.#erasures;
  }

  /** Takes up the erasures that a stop or a fault cut short, and forgets accounts that have long been idle. */
  async sweep(): Promise<void> {
    const { store, config } = this.gateway();
    if (store.get("SELECT 1 FROM erasures")) (await this.erasures()).resume();
    const idle = store.ages.beyond(config().retention.idle_conversation_days * DAY);
    if (store.get("SELECT 1 FROM accounts WHERE seen_at > ? AND seen_at < ?", ...idle))
      await (await import("./idle.ts")).forgetIdle(store, idle);
  }
}
