import type { Sections } from "../config/schema.ts";
import type { Clock } from "../contract/index.ts";
import type { Agent, AgentRequest, AgentResult, HistoryEntry, Situation, Summary } from "./agent.ts";
import { Asker, type Candidate, shareOf } from "./asker.ts";
import { BYTES_PER_TOKEN, imagesIn } from "./prompt.ts";
import { ToolLoop } from "./tool-loop.ts";

type Candidates = [Candidate, ...Candidate[]];

const PART_KEPT_WHOLE = 0.25;
const LONGEST_SUMMARY_TOKENS = 1500;
const SMALL_CONTEXT = { contextTokens: 4096 };

const question = (text: string): HistoryEntry[] => [{ role: "user", parts: [{ tag: "context", text }] }];
const unheard = (): void => {};

/** The built-in agent: a model, those to try when it is down, and those that see images for it. */
export class ModelAgent implements Agent {
  constructor(
    private readonly clock: Clock,
    private readonly models: Candidates,
    private readonly seeing: Candidate[],
    private readonly limits: Sections["tools"],
  ) {}

  run(request: AgentRequest): Promise<AgentResult> {
    const models =
      imagesIn(request.input).length > 0 ? ([...new Set([...this.seeing, ...this.models])] as Candidates) : this.models;
    const signal = AbortSignal.any([request.signal, request.steered]);
    return new ToolLoop(new Asker(this.clock, models, { ...request, signal }), request, this.limits).run();
  }

  async summarize(situation: Situation, priority: "person" | "background"): Promise<Summary | undefined> {
    const { history } = situation;
    const whole = new Asker(this.clock, this.models, situation);
    const start = await whole.startOfLast(PART_KEPT_WHOLE);
    const covers = priority === "person" ? history.length : start;
    if (covers === 0) return undefined;
    const maxTokens = Math.min(LONGEST_SUMMARY_TOKENS, Math.ceil(whole.shareBytes / BYTES_PER_TOKEN / 2));
    const entries = question(
      `[Summarise this conversation so far for your own later use, in its language and at most ${Math.floor(maxTokens / 2)} words. ` +
        "Keep names, facts, decisions and open questions. Write only the summary.]",
    );
    // With the same tools, the request begins as the conversation's did, and the server has that cached.
    for (const withTools of [true, false]) {
      const asker = new Asker(this.clock, this.models, { ...situation, history: history.slice(0, covers) });
      const { text, calls } = await asker.ask({
        entries,
        withTools,
        priority,
        maxTokens,
        noThinking: true,
        onText: unheard,
      });
      if (text.trim() && !calls?.length) return { text: text.trim(), covers };
      if (!asker.offeredTools) break;
    }
    return undefined;
  }

  async judge(text: string, asking: Pick<Situation, "actor" | "signal" | "onUse">): Promise<boolean> {
    const situation = { ...asking, prompt: "", tools: [], history: [], image: async () => undefined };
    const options = { withTools: false, priority: "person", maxTokens: 8, noThinking: true, onText: unheard } as const;
    const verdict = await new Asker(this.clock, this.models, situation).ask({ ...options, entries: question(text) });
    return /^\W*(yes|是)/i.test(verdict.text);
  }

  async shareBytes(signal: AbortSignal): Promise<number> {
    const [first] = this.models;
    const facts = await first.model.facts(signal, true).catch(() => SMALL_CONTEXT);
    return Math.min(this.limits.max_result_bytes, shareOf(facts, first));
  }
}
