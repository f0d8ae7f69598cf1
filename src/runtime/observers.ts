import type { Logger } from "../contract/index.ts";
import { messageOf } from "./errors.ts";

/** Listeners to one kind of news. One that throws harms neither the others nor whoever told them. */
export class Observers<News extends unknown[]> {
  readonly #listeners = new Set<(...news: News) => void>();

  constructor(private readonly log: Logger) {}

  subscribe(listener: (...news: News) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  tell(...news: News): void {
    for (const listener of this.#listeners) {
      try {
        listener(...news);
      } catch (error) {
        this.log.error(`an observer failed: ${messageOf(error)}`);
      }
    }
  }
}
