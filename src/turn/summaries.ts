import type { Agent, Situation } from "../agents/agent.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { readWindow, storeSummary } from "./sessions.ts";
import type { Turn } from "./turn.ts";
import { Meter, recordUsage } from "./usage.ts";

/**
 * Summarises crowded sessions while no person is waiting for the model. No turn depends on it: one that comes first
 * and does not fit drops the oldest history from its prompt, and the summary still covers that when it lands.
 */
export class Summaries {
  readonly #running = new Set<number>();
  readonly #closed = new AbortController();

  constructor(private readonly services: Services) {}

  async begin(session: number, agent: Agent, situation: Situation, cause: Turn): Promise<void> {
    const { services } = this;
    const { store } = services;
    const { signal } = this.#closed;
    if (this.#running.has(session) || signal.aborted) return;
    this.#running.add(session);
    try {
      const window = readWindow(store, session);
      const meter = new Meter(cause.config);
      const present = { ...situation, summary: window.summary, history: window.entries, signal, onUse: meter.add };
      const summary = await agent.summarize(present, "background");
      await store.note(() => {
        if (summary) storeSummary(store, session, window, summary);
        recordUsage(services, { ...cause, meter });
      });
    } catch (error) {
      if (!signal.aborted) cause.address.channel.log.warn(`a conversation was not summarised: ${messageOf(error)}`);
    } finally {
      this.#running.delete(session);
    }
  }

  close(): void {
    this.#closed.abort();
  }
}
