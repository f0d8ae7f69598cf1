import type { Logger } from "../contract/index.ts";
import { messageOf } from "./errors.ts";

/**
 * At most one running loop for each key. `step` returns the next piece of work, or undefined when there is none;
 * the key then leaves memory in that same tick, so a `wake` is never missed.
 */
export class Workers<Key> {
  readonly #running = new Map<Key, Promise<void>>();

  constructor(
    private readonly log: Logger,
    private readonly step: (key: Key) => Promise<void> | undefined,
  ) {}

  wake(key: Key): void {
    if (this.#running.has(key)) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#running.set(key, promise);
    this.#work(key).then(resolve);
  }

  /** Resolves once no loop is running. */
  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running.values());
  }

  async #work(key: Key): Promise<void> {
    try {
      for (let work = this.step(key); work; work = this.step(key)) await work;
    } catch (error) {
      this.log.error(`work on a conversation stopped, and goes on with its next message: ${messageOf(error)}`);
    } finally {
      this.#running.delete(key);
    }
  }
}
