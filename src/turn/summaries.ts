import type { Agent, Situation } from "../agents/agent.ts";
import { MINUTE } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { readWindow, storeSummary } from "./sessions.ts";
import type { Turn } from "./turn.ts";
import { Meter, recordUsage } from "./usage.ts";

// A model that cannot summarise would otherwise be asked to after every turn.
const PAUSE_AFTER_FAILURE_MS = 10 * MINUTE;

/**
 * Summarises crowded sessions while no person is waiting for the model. No turn depends on it: one that comes first
 * and does not fit drops the oldest history from its prompt, and the next summary still covers that.
 */
export class Summaries {
  readonly #busy = new Set<number>();
  readonly #closed = new AbortController();

  constructor(private readonly services: Services) {}

  /** `situation` is that of the turn that found the session crowded. */
  async begin(session: number, agent: Agent, situation: Situation, cause: Turn): Promise<void> {
    const { signal } = this.#closed;
    if (this.#busy.has(session) || signal.aborted) return;
    this.#busy.add(session);
    try {
      await this.#summarize(session, agent, { ...situation, signal }, cause);
    } catch (error) {
      if (signal.aborted) return;
      cause.address.channel.log.warn(`a conversation was not summarised: ${messageOf(error)}`);
      await this.services.clock.sleep(PAUSE_AFTER_FAILURE_MS, signal);
    } finally {
      this.#busy.delete(session);
    }
  }

  async #summarize(session: number, agent: Agent, situation: Situation, cause: Turn): Promise<void> {
    const { store } = this.services;
    const window = readWindow(store, session, "summary_end");
    // One that landed while the turn ran has made room already.
    if (window.summary !== situation.summary) return;
    const meter = new Meter(cause.config);
    try {
      const summary = await agent.summarize({ ...situation, history: window.entries, onUse: meter.add }, "background");
      if (!summary) throw new Error("the model wrote no summary");
      await store.note(() => storeSummary(store, session, window, summary));
    } finally {
      await store.note(() => recordUsage(this.services, { ...cause, meter }));
    }
  }

  close(): void {
    this.#closed.abort();
  }
}
