import type { Agent, AgentEnding, AgentRequest, AgentResult, HistoryEntry } from "./agent.ts";
import { type Completion, type Model, ModelError, type ModelFailure } from "./models/model.ts";
import { estimateTokens, startWithin, toMessages } from "./prompt.ts";

const MOST_TOKENS_KEPT_FOR_ANSWER = 4096;

// After any other failure the question itself may be the cause, and keeping it would fail the next turn too.
const NOT_THE_QUESTIONS_FAULT: ReadonlySet<ModelFailure> = new Set(["unreachable", "key", "balance", "not-found"]);

/** The built-in agent: a prompt and a model. */
export class ModelAgent implements Agent {
  constructor(
    private readonly model: Model,
    private readonly prompt: string,
  ) {}

  async run(request: AgentRequest): Promise<AgentResult> {
    const progress = { text: "", dropped: 0 };
    const onText = (delta: string): void => {
      progress.text += delta;
      request.onText(delta);
    };
    let ending: AgentEnding;
    try {
      const completion = await this.#complete({ ...request, onText }, progress);
      progress.text = completion.text;
      ending = { kind: completion.finish === "length" ? "length" : "complete" };
    } catch (error) {
      if (request.signal.aborted) ending = { kind: "interrupted" };
      else if (error instanceof ModelError) ending = { kind: "failed", failure: error.kind, detail: error.message };
      else throw error;
    }
    const text = progress.text.trim() ? progress.text : "";
    // History is given up only for a question that was then answered.
    return { ending, text, entries: entriesAfter(request, ending, text), dropped: text ? progress.dropped : 0 };
  }

  async #complete(request: AgentRequest, progress: { text: string; dropped: number }): Promise<Completion> {
    const { history, input, actor, signal, onText } = request;
    const { contextTokens } = await this.model.facts(signal);
    const forAnswer = Math.min(contextTokens / 4, MOST_TOKENS_KEPT_FOR_ANSWER);
    const room = contextTokens - forAnswer - estimateTokens(this.prompt) - estimateTokens(input);
    // Every trim costs the server its cache, so one trim makes room for many turns.
    if (startWithin(history, room) > 0) progress.dropped = startWithin(history, room / 2);
    for (;;) {
      const kept = history.slice(progress.dropped);
      try {
        const messages = toMessages(this.prompt, [...kept, input]);
        return await this.model.complete({ messages, actor, priority: "person", signal, onText });
      } catch (error) {
        const overflow = error instanceof ModelError && error.kind === "overflow";
        if (!overflow || kept.length === 0 || progress.text) throw error;
        progress.dropped = startWithin(history, kept.reduce((sum, entry) => sum + estimateTokens(entry), 0) / 2);
      }
    }
  }
}

function entriesAfter({ input }: AgentRequest, ending: AgentEnding, text: string): HistoryEntry[] {
  if (text && ending.kind === "complete") return [input, { role: "assistant", text }];
  if (text || ending.kind === "interrupted") return [input, { role: "assistant", text, interrupted: true }];
  return ending.kind === "failed" && NOT_THE_QUESTIONS_FAULT.has(ending.failure) ? [input] : [];
}
