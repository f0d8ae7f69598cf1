import type { Clock } from "../contract/index.ts";
import { shortenBytes } from "../runtime/text.ts";
import type { HistoryEntry, Losses, Situation } from "./agent.ts";
import {
  type Completion,
  type Model,
  ModelError,
  type ModelFacts,
  type ModelFailure,
  type ModelRequest,
} from "./models/model.ts";
import {
  BYTES_PER_TOKEN,
  estimateFixedTokens,
  estimateTokens,
  imagesIn,
  startWithin,
  summaryEntry,
  toMessages,
} from "./prompt.ts";

/** A configured model, with what requests to it have shown. */
export interface Candidate {
  name: string;
  model: Model;
  /** The server's token count for each one that we estimate. */
  scale: number;
  /** Called with each failure that means it is down, and with nothing once it answers. */
  report(error?: ModelError): void;
}

export interface Question extends Pick<ModelRequest, "onText" | "priority" | "maxTokens" | "noThinking"> {
  /** This turn's entries, from the user's. */
  entries: HistoryEntry[];
  withTools: boolean;
  /** It is no use asking without the images of the first entry. */
  needsSight?: boolean;
  onQueued?(queued: boolean): void;
}

const DOWN: ReadonlySet<ModelFailure> = new Set(["unreachable", "key", "balance", "not-found", "timeout", "cut"]);
const MOST_TOKENS_KEPT_FOR_ANSWER = 4096;
const SMALLEST_RESULT_BYTES = 200;

/**
 * Gets completions for one turn, mending what can be mended: it fits the prompt to the context, leaves out what the
 * model refuses, and moves on to the next model when one is down. What it has given up holds for the rest of the turn.
 */
export class Asker {
  readonly losses: Losses = { dropped: 0, refused: 0, summaryRefused: false };
  imagesRefused = false;
  /** The last request left out an image of this turn. */
  blind = false;
  /** Whether the last request offered tools. */
  offeredTools = false;
  #toolsRefused = false;
  #resultBytes = Number.POSITIVE_INFINITY;
  #facts: ModelFacts = { contextTokens: 0 };
  #candidate: Candidate;
  #others: Candidate[];

  constructor(
    private readonly clock: Clock,
    [first, ...others]: [Candidate, ...Candidate[]],
    private readonly situation: Situation,
  ) {
    this.#candidate = first;
    this.#others = others;
  }

  get shareBytes(): number {
    return shareOf(this.#facts, this.#candidate);
  }

  /** How much of the room for history these entries would take, after those that are kept. */
  fullness(entries: HistoryEntry[]): number {
    return estimateTokens([...this.#history, ...entries], this.#vision) / Math.max(1, this.#room);
  }

  /** The index from which the history takes that part of its room. */
  async startOfLast(part: number): Promise<number> {
    this.#facts = await this.#candidate.model.facts(this.situation.signal, true);
    return startWithin(this.situation.history, this.#room * part, this.#vision);
  }

  async ask(question: Question): Promise<Completion> {
    for (;;) {
      let began = false;
      const onText = (delta: string): void => {
        began = true;
        question.onText(delta);
      };
      try {
        const completion = await this.#request({ ...question, onText });
        this.#candidate.report();
        return completion;
      } catch (error) {
        if (!(error instanceof ModelError) || this.situation.signal.aborted) throw error;
        if (DOWN.has(error.kind)) this.#candidate.report(error);
        if (began || !this.#mend(error.kind, question)) throw error;
      }
    }
  }

  get #history(): HistoryEntry[] {
    const { history } = this.situation;
    return history.slice(this.losses.dropped, history.length - this.losses.refused);
  }

  get #summary(): string | undefined {
    return this.losses.summaryRefused ? undefined : this.situation.summary;
  }

  get #vision(): boolean {
    return this.#facts.vision !== false && !this.imagesRefused;
  }

  get #canUseTools(): boolean {
    return this.#facts.tools !== false && !this.#toolsRefused;
  }

  get #fixedTokens(): number {
    const { prompt, tools } = this.situation;
    return estimateFixedTokens({ prompt, tools: this.#canUseTools ? tools : [], summary: this.#summary });
  }

  /** In estimated tokens, for history and this turn together. */
  get #room(): number {
    const { contextTokens } = this.#facts;
    const forPrompt = contextTokens - Math.min(contextTokens / 4, MOST_TOKENS_KEPT_FOR_ANSWER);
    return forPrompt / this.#candidate.scale - this.#fixedTokens;
  }

  async #request({ entries: whole, withTools, needsSight, onQueued, ...options }: Question): Promise<Completion> {
    const { prompt, actor, signal } = this.situation;
    const { name, model } = this.#candidate;
    const impatient = this.#others.length > 0;
    this.#facts = await model.facts(signal, impatient);
    const entries = whole.map((entry) =>
      entry.role === "tool" ? { ...entry, text: shortenBytes(entry.text, this.#resultBytes) } : entry,
    );
    const room = this.#room - estimateTokens(entries, this.#vision);
    // Every trim costs the server its cache, so one trim makes room for many turns.
    if (estimateTokens(this.#history, this.#vision) > room) this.#keepWithin(room / 2);

    const sent = [...this.#history, ...entries];
    const images = await this.#images(sent);
    this.blind = entries.flatMap(imagesIn).some((id) => !images.has(id));
    if (this.blind && needsSight)
      throw new ModelError("image", `models.${name} cannot see images. Set a vision_model.`);
    const tools = withTools && this.#canUseTools ? this.situation.tools : [];
    this.offeredTools = tools.length > 0;
    const summary = this.#summary ? [summaryEntry(this.#summary)] : [];
    const messages = toMessages(prompt, [...summary, ...sent], { images, tools: this.offeredTools });
    const estimate = this.#fixedTokens + estimateTokens(sent, this.#vision);

    let startedAt: number | undefined;
    let written = "";
    let completion: Completion | undefined;
    const onStart = (): void => {
      startedAt = this.clock.now();
      onQueued?.(false);
    };
    const onText = (delta: string): void => {
      written += delta;
      options.onText(delta);
    };
    onQueued?.(true);
    try {
      completion = await model.complete({ ...options, messages, tools, actor, signal, impatient, onStart, onText });
      if (images.size === 0 && withTools) this.#calibrate(completion, estimate);
      return completion;
    } finally {
      onQueued?.(false);
      // An answer that was stopped reports nothing, and must not be a way round the limits.
      if (completion || written) {
        const completionTokens = Math.ceil(Buffer.byteLength(written) / BYTES_PER_TOKEN);
        const usage = completion?.usage ?? { promptTokens: estimate, cachedTokens: 0, completionTokens };
        this.situation.onUse({ ...usage, model: name, ms: this.clock.now() - (startedAt ?? this.clock.now()) });
      }
    }
  }

  async #images(entries: HistoryEntry[]): Promise<Map<number, string>> {
    const images = new Map<number, string>();
    for (const id of this.#vision ? entries.flatMap(imagesIn) : []) {
      const image = await this.situation.image(id);
      if (image) images.set(id, image);
    }
    return images;
  }

  // Some servers count only what they had not cached, so a low count is believed only so far.
  #calibrate({ usage }: Completion, estimate: number): void {
    if (usage?.promptTokens && estimate > 100)
      this.#candidate.scale = Math.min(4, Math.max(0.75, usage.promptTokens / estimate));
  }

  #keepWithin(tokens: number): void {
    this.losses.dropped += startWithin(this.#history, tokens, this.#vision);
  }

  /** Changes something that may cure the failure, and says whether there was anything left to change. */
  #mend(failure: ModelFailure, { entries, needsSight }: Question): boolean {
    if (DOWN.has(failure) || (failure === "image" && needsSight && this.blind))
      return DOWN.has(failure) && this.#moveOn();
    if (failure === "overflow") return this.#shrink(entries);
    if (failure === "no-tools") return this.offeredTools && this.#giveUpTools();
    const showedImages = this.#vision && [...this.#history, ...entries].some((entry) => imagesIn(entry).length > 0);
    if (showedImages) this.imagesRefused = true;
    return showedImages || (failure === "rejected" && this.#leaveOutHistory());
  }

  #giveUpTools(): true {
    this.#toolsRefused = true;
    return true;
  }

  #moveOn(): boolean {
    const next = this.#others.shift();
    if (!next) return false;
    this.#candidate = next;
    this.#toolsRefused = false;
    return true;
  }

  #shrink(entries: HistoryEntry[]): boolean {
    const history = this.#history;
    const longest = Math.max(0, ...entries.map((entry) => (entry.role === "tool" ? Buffer.byteLength(entry.text) : 0)));
    const resultBytes = Math.min(longest, this.#resultBytes);
    if (history.length > 0) this.#keepWithin(estimateTokens(history, this.#vision) / 2);
    else if (resultBytes > SMALLEST_RESULT_BYTES) this.#resultBytes = Math.floor(resultBytes / 2);
    else if (this.#summary) this.losses.summaryRefused = true;
    else return this.offeredTools && this.#giveUpTools();
    return true;
  }

  /** Something stored may be what the model refuses. It is most likely the last exchange, which it has never been sent. */
  #leaveOutHistory(): boolean {
    const history = this.#history;
    if (history.length > 0 && this.losses.refused === 0) {
      let start = history.findLastIndex(({ role }) => role === "user");
      while (history[start - 1]?.role === "user") start--;
      this.losses.refused = history.length - Math.max(0, start);
      return true;
    }
    if (history.length === 0 && !this.#summary) return false;
    this.losses.dropped += history.length;
    this.losses.summaryRefused = true;
    return true;
  }
}

/** A quarter of the context. */
export function shareOf({ contextTokens }: ModelFacts, { scale }: Candidate): number {
  return Math.floor((contextTokens / 4 / scale) * BYTES_PER_TOKEN);
}
