import { type MessageEvent, sameSecret } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { gistOf } from "../inbox/heard.ts";
import { HOUR, MINUTE } from "../runtime/clock.ts";
import { randomCode } from "../runtime/codes.ts";
import { messageOf } from "../runtime/errors.ts";
import { accountById } from "./accounts.ts";
import { tell } from "./telling.ts";

type Purpose = "link" | "erase";

interface Issued {
  code: string;
  expiresAt: number;
}

export type Guess = { account: number } | { refusal: "wrong" } | { refusal: "throttled"; minutes: number };

export const CODE_LENGTH = 10;

/** As it was issued, from however a keyboard or a careful reader has written it. */
export function plainCode(typed: string): string {
  return typed
    .normalize("NFKC")
    .replace(/[\s\p{Pd}]/gu, "")
    .toUpperCase();
}

/** The codes that link accounts or confirm an erasure: one of each for an account. A restart voids them. */
export class Codes {
  readonly #open: Record<Purpose, Map<number, Issued>> = { link: new Map(), erase: new Map() };
  /** The last hour's wrong guesses, oldest first. */
  #misses: { guesser: string; at: number }[] = [];

  constructor(private readonly gateway: Gateway) {
    gateway.events.subscribe((_, event) => {
      if (event.type === "message" && event.conversation.kind === "group") this.#voidShown(event);
    });
  }

  /** Replaces the account's earlier code. */
  issue(purpose: Purpose, account: number): string {
    const { clock, config } = this.gateway;
    const code = randomCode(CODE_LENGTH);
    this.#valid(purpose).set(account, { code, expiresAt: clock.now() + config().identity.code_minutes * MINUTE });
    return code;
  }

  /** Whose link code this is. Past a limit even the right one is refused, or guessing could go on. */
  guess(guesser: string, code: string): Guess {
    const now = this.gateway.clock.now();
    const { max_guesses, max_total_guesses } = this.gateway.config().identity;
    this.#misses = this.#misses.filter(({ at }) => now - at < HOUR);
    const own = this.#misses.filter((miss) => miss.guesser === guesser);
    const barring = own.at(-max_guesses) ?? this.#misses.at(-max_total_guesses);
    if (barring) return { refusal: "throttled", minutes: Math.ceil((barring.at + HOUR - now) / MINUTE) };
    for (const [account, issued] of this.#valid("link")) if (sameSecret(code, issued.code)) return { account };
    this.#misses.push({ guesser, at: now });
    return { refusal: "wrong" };
  }

  /** Whether this is the account's own code. If so, it is used up. */
  use(purpose: Purpose, account: number, code: string): boolean {
    const issued = this.#valid(purpose).get(account);
    return issued !== undefined && sameSecret(code, issued.code) && this.#open[purpose].delete(account);
  }

  /** For accounts that are no longer the person that their codes were made for. */
  revoke(accounts: number[]): void {
    for (const open of Object.values(this.#open)) for (const account of accounts) open.delete(account);
  }

  #valid(purpose: Purpose): Map<number, Issued> {
    const open = this.#open[purpose];
    for (const [account, { expiresAt }] of open) if (expiresAt <= this.gateway.clock.now()) open.delete(account);
    return open;
  }

  /** In any group and any words, whether or not the bot is addressed or admitted there. */
  #voidShown({ parts, quote }: MessageEvent): void {
    const { store, log } = this.gateway;
    const open = this.#valid("link");
    if (open.size === 0) return;
    const shown = plainCode(gistOf([...parts, ...(quote?.parts ?? [])]));
    for (const [id, { code }] of open) {
      const account = shown.includes(code) && open.delete(id) && accountById(store, id);
      if (!account) continue;
      store
        .commit(() => tell(this.gateway, [account], ({ identity }) => identity.codeShown))
        .catch((error) => log.warn(`nobody was told that a link code is void: ${messageOf(error)}`));
    }
  }
}
