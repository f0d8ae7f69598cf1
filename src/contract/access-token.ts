import type { Clock } from "./services.ts";

export interface IssuedToken {
  value: string;
  expiresInMs: number;
}

// Some platforms give a new token only in the old one's last minute.
const RENEW_BEFORE_MS = 45_000;

/** A short-lived token: fetched when it is needed, by one request however many calls wait for it. It sets no timer. */
export class AccessToken {
  #current: { value: string; renewAt: number } | undefined;
  #fetching: { token: Promise<string>; signal: AbortSignal } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly issue: (signal: AbortSignal) => Promise<IssuedToken>,
  ) {}

  async get(signal: AbortSignal): Promise<string> {
    if (this.#current && this.clock.now() < this.#current.renewAt) return this.#current.value;
    this.#fetching ??= { token: this.#fetch(signal), signal };
    const shared = this.#fetching;
    try {
      return await shared.token;
    } catch (error) {
      // The call that began the request gave up, which says nothing about this one.
      if (shared.signal.aborted && !signal.aborted) return this.get(signal);
      throw error;
    }
  }

  /** Makes a call with the token, and once more with a new one if the platform says that it is no longer valid. */
  async use<T>(
    signal: AbortSignal,
    call: (token: string) => Promise<T>,
    isStale: (error: unknown) => boolean,
  ): Promise<T> {
    const token = await this.get(signal);
    try {
      return await call(token);
    } catch (error) {
      if (!isStale(error)) throw error;
      this.forget(token);
      return call(await this.get(signal));
    }
  }

  forget(token: string): void {
    if (this.#current?.value === token) this.#current = undefined;
  }

  async #fetch(signal: AbortSignal): Promise<string> {
    try {
      const { value, expiresInMs } = await this.issue(signal);
      this.#current = { value, renewAt: this.clock.now() + Math.max(expiresInMs - RENEW_BEFORE_MS, expiresInMs / 2) };
      return value;
    } finally {
      this.#fetching = undefined;
    }
  }
}
