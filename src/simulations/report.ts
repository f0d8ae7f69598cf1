import type { Ending } from "../contract/index.ts";
import type { Store } from "../store/store.ts";
import type { Scenario, Step } from "./scenario.ts";

// Every field is a fixed word, a number or a keyed fingerprint.

export type Verdict = Ending["outcome"] | "timed-out" | "skipped";

export interface Counts {
  replies: number;
  characters: number;
  toolCalls: number;
  memories: number;
  reminders: number;
  requests: number;
  promptTokens: number;
  completionTokens: number;
  cost: number;
}

export interface StepReport {
  role: Step["role"];
  verdict: Verdict;
  /** The code that the trace would show. */
  reason?: string;
  passed: boolean;
  /** The expectations that were not met. */
  unmet: ("expect" | "expect_text")[];
  ms: number;
  counts: Counts;
  fingerprints: { sender: string; message: string; answer?: string };
}

export interface Report {
  passed: boolean;
  chatType: Scenario["chat_type"];
  verdicts: Partial<Record<Verdict, number>>;
  counts: Counts;
  /** `settings` changes with those of the agent and the link. */
  fingerprints: { scenario: string; settings: string };
  steps: StepReport[];
}

type Tally = Omit<Counts, "replies" | "characters">;

/** What a sandbox has done so far. A sequence also counts the rows that have since been removed. */
export function tallyOf(store: Store): Tally {
  const ever = (table: string): string => `(SELECT total(seq) FROM sqlite_sequence WHERE name = '${table}')`;
  return store.get<Tally>(
    `SELECT ${ever("tool_calls")} AS toolCalls, ${ever("memories")} AS memories, ${ever("reminders")} AS reminders,
       (SELECT count(*) FROM approvals) AS requests,
       total(prompt_tokens) AS promptTokens, total(completion_tokens) AS completionTokens, total(cost) AS cost FROM turns`,
  ) as Tally;
}

export function combine<Numbers extends { [Key in keyof Numbers]: number }>(
  a: Numbers,
  b: Numbers,
  sign: 1 | -1,
): Numbers {
  const keys = Object.keys(a) as (keyof Numbers)[];
  return Object.fromEntries(keys.map((key) => [key, a[key] + sign * b[key]])) as Numbers;
}

export function judge(step: Step, verdict: Verdict, answer: string): Pick<StepReport, "passed" | "unmet"> {
  const unmet: StepReport["unmet"] = [];
  if (step.expect && step.expect !== verdict) unmet.push("expect");
  if (step.expect_text && !answer.toLowerCase().includes(step.expect_text.toLowerCase())) unmet.push("expect_text");
  const broke = !step.expect && ["failed", "timed-out", "skipped"].includes(verdict);
  return { passed: unmet.length === 0 && !broke, unmet };
}

export function summarise(steps: StepReport[]): Pick<Report, "passed" | "verdicts" | "counts"> {
  const byVerdict = Map.groupBy(steps, ({ verdict }) => verdict);
  return {
    passed: steps.every(({ passed }) => passed),
    verdicts: Object.fromEntries([...byVerdict].map(([verdict, { length }]) => [verdict, length])),
    counts: steps.map(({ counts }) => counts).reduce((sum, counts) => combine(sum, counts, 1)),
  };
}
