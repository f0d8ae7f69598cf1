import type { Sections } from "../config/schema.ts";
import type { AgentEnding, AgentRequest, AgentResult, CallOutcome, HistoryEntry } from "./agent.ts";
import type { Asker } from "./asker.ts";
import { type Completion, ModelError, type ModelFailure, type ToolCall } from "./models/model.ts";
import { imagesIn, withoutImages } from "./prompt.ts";
import { Holdback, type Meaning, readAnswer, SILENCE } from "./written-calls.ts";

// After any other failure the question itself may be the cause, and keeping it would fail the next turn too.
const NOT_THE_QUESTIONS_FAULT: ReadonlySet<ModelFailure> = new Set([
  "unreachable",
  "key",
  "balance",
  "not-found",
  "image",
]);
const ANSWER_NOW: HistoryEntry = {
  role: "user",
  parts: [{ tag: "context", text: "[No more tools can be used. Answer now, with what you have.]" }],
};
const DONE = "[Nothing more was said.]";
const CROWDED = 0.75;

/** One turn of the built-in agent: asks the model, runs the tools that it calls, and asks again until it answers. */
export class ToolLoop {
  readonly #steps: HistoryEntry[];
  /** The calls of this run. A result is kept only where another one would make the same call no repeat. */
  readonly #made: { name: string; input: ToolCall["input"]; result?: string }[] = [];
  /** What the model said in each finished round, and so far in this one. */
  readonly #said: string[] = [];
  #saying = "";
  #answered = false;
  #mustAnswer = false;
  #retried = false;

  constructor(
    private readonly asker: Asker,
    private readonly request: AgentRequest,
    private readonly limits: Sections["tools"],
  ) {
    this.#steps = [...request.steps];
  }

  async run(): Promise<AgentResult> {
    const { signal, steered } = this.request;
    let ending: AgentEnding | undefined;
    try {
      for (let round = 0; !ending; round++) {
        this.#mustAnswer ||= round >= this.limits.max_rounds || this.#callsLeft <= 0;
        ending = await this.#round();
      }
    } catch (error) {
      if (signal.aborted || steered.aborted) ending = { kind: "interrupted" };
      else if (error instanceof ModelError) ending = { kind: "failed", failure: error.kind, detail: error.message };
      else throw error;
    }
    const entries = this.#entries(ending);
    const { losses, blind, sightFailure } = this.asker;
    return {
      ...losses,
      ending,
      entries,
      text: [...this.#said, this.#saying].filter((text) => text.trim()).join("\n\n"),
      blind,
      sightFailure: blind ? sightFailure : undefined,
      crowded: this.#answered && (losses.dropped > 0 || this.asker.fullness(entries) > CROWDED),
    };
  }

  get #callsLeft(): number {
    return this.limits.max_calls - this.#steps.filter(({ role }) => role === "tool").length;
  }

  /** Gives an ending, or nothing when the model is to be asked again. */
  async #round(): Promise<AgentEnding | undefined> {
    const { finish, reasoning, reasoned, text, calls, broken, silent } = await this.#ask();
    this.#saying = text;
    const blank = !text.trim();
    if (this.#mustAnswer && (calls.length > 0 || broken || (blank && !silent))) return { kind: "tool-loop" };
    // Those past the limit leave no trace, since hundreds of refusals would fill the context.
    if (calls.length > 0) return this.#callTools(calls.slice(0, this.#callsLeft), reasoning);
    if (silent) return { kind: "silent" };
    if (blank && !this.#retried && (finish === "length" || reasoned || broken)) {
      this.#retried = true;
      return undefined;
    }
    if (finish === "length") return { kind: blank && reasoned ? "thought" : "length" };
    return { kind: broken ? "bad-call" : blank ? "empty" : "complete" };
  }

  async #ask(): Promise<Completion & Meaning> {
    const { input, tools, onText, onQueued } = this.request;
    const holdback = new Holdback((delta) => {
      onText(this.#saying || this.#said.length === 0 ? delta : `\n\n${delta}`);
      this.#saying += delta;
    });
    this.#saying = "";
    const completion = await this.asker.ask({
      entries: [input, ...this.#steps, ...(this.#mustAnswer ? [ANSWER_NOW] : [])],
      withTools: !this.#mustAnswer,
      needsSight: imagesIn(input).length > 0 && input.parts.every(({ tag }) => tag !== "said" && tag !== "attachment"),
      noThinking: this.#retried,
      priority: "person",
      onText: (delta) => holdback.feed(delta),
      onQueued,
    });
    this.#answered = true;
    const meaning = readAnswer(completion, this.asker.offeredTools || this.#mustAnswer ? tools : []);
    holdback.end(completion.text.length - meaning.text.length);
    return { ...completion, ...meaning };
  }

  async #callTools(calls: ToolCall[], reasoning: string | undefined): Promise<AgentEnding | undefined> {
    const { runTool, signal, steered } = this.request;
    this.#steps.push({ role: "assistant", text: this.#saying, calls, reasoning });
    if (this.#saying.trim()) this.#said.push(this.#saying);
    this.#saying = "";
    const maxBytes = Math.min(this.limits.max_result_bytes, this.asker.shareBytes);
    let blocked = false;
    for (const call of calls) {
      const skip = blocked || this.#mustAnswer || signal.aborted || steered.aborted;
      const result: CallOutcome = skip ? { text: "Not run." } : await runTool(call, maxBytes);
      blocked ||= result.blocked === true;
      this.#steps.push({ role: "tool", callId: call.id, name: call.name, text: result.text });
      const made = { name: call.name, input: call.input, result: result.readOnly ? result.text : undefined };
      this.#made.push(made);
      this.#mustAnswer ||= this.#made.filter((other) => Bun.deepEquals(other, made)).length >= this.limits.max_repeats;
    }
    if (blocked) return { kind: "blocked" };
    return signal.aborted || steered.aborted ? { kind: "interrupted" } : undefined;
  }

  #entries(ending: AgentEnding): HistoryEntry[] {
    const { input } = this.request;
    // An image that the model refused is never offered again.
    const asked = [this.asker.imagesRefused ? withoutImages(input) : input, ...this.asker.asSent(this.#steps)];
    const text = this.#saying.trim() ? this.#saying : "";
    if (ending.kind === "silent") return [...asked, { role: "assistant", text: SILENCE }];
    if (ending.kind === "blocked") return [...asked, { role: "assistant", text: "That has not run yet." }];
    if (ending.kind === "complete") return [...asked, { role: "assistant", text }];
    if (ending.kind === "empty" && this.#steps.length > 0) return [...asked, { role: "assistant", text: DONE }];
    // Tools that ran are remembered whatever came after, since their effects are real.
    const worthKeeping = text || this.#steps.length > 0 || ending.kind === "interrupted";
    if (worthKeeping) return [...asked, { role: "assistant", text, interrupted: true }];
    return ending.kind === "failed" && NOT_THE_QUESTIONS_FAULT.has(ending.failure) ? asked : [];
  }
}
