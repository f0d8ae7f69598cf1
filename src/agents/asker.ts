import type { Clock } from "../contract/index.ts";
import { shortenBytes } from "../runtime/text.ts";
import type { HistoryEntry, Losses, Situation, ToolEntry } from "./agent.ts";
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
  estimateTokens,
  imagesIn,
  startWithin,
  summaryEntry,
  tokensIn,
  toMessages,
  withoutImages,
} from "./prompt.ts";

/** A configured model, with what requests to it have shown. */
export interface Candidate {
  name: string;
  model: Model;
  /** The server's token count for each one that we estimate. */
  scale: number;
  /** Called with each failure that means it is down, and with nothing once it answers. */
  report(error?: ModelError): void;
  /** Called whenever the tools are left out because they alone would fill the context. */
  reportCrowdedOut(contextTokens: number): void;
}

export type Candidates = [Candidate, ...Candidate[]];

export interface Question extends Pick<ModelRequest, "onText" | "priority" | "maxTokens" | "noThinking"> {
  /** This turn's entries, from the user's. */
  entries: HistoryEntry[];
  withTools: boolean;
  /** It is no use asking without the images of the first entry. */
  needsSight?: boolean;
  onQueued?(queued: boolean): void;
}

export interface Budget {
  /** In estimated tokens, for history and this turn together. */
  room: number;
  shareBytes: number;
  vision: boolean;
}

const DOWN: ReadonlySet<ModelFailure> = new Set(["unreachable", "key", "balance", "not-found", "timeout", "cut"]);
const MOST_TOKENS_KEPT_FOR_ANSWER = 4096;
const SMALLEST_RESULT_BYTES = 200;
// In a shorter prompt, the server's count is mostly its template.
const FEWEST_TOKENS_TO_CALIBRATE = 100;

/**
 * Gets completions for one turn, mending what can be mended: it fits the prompt to the context, leaves out what the
 * model refuses, and moves on to the next model when one is down. What it has given up holds for the rest of the turn.
 */
export class Asker {
  /** What the last answered request did without. History is given up only when that has brought an answer. */
  losses: Losses = { dropped: 0, faded: 0, refused: 0, summaryRefused: false };
  imagesRefused = false;
  /** The last request left out an image of this turn. */
  blind = false;
  /** Why the first model that might have seen images was passed over. */
  sightFailure: ModelError | undefined;
  /** Whether the last request offered tools. */
  offeredTools = false;
  #trying = { ...this.losses };
  #toolsRefused = false;
  #summaryTooLong = false;
  #mightSee = true;
  readonly #resultBytes = new Map<ToolEntry, number>();
  readonly #toolTokens: number;
  #facts: ModelFacts = { contextTokens: 0 };
  #candidate: Candidate;
  #others: Candidate[];

  constructor(
    private readonly clock: Clock,
    [first, ...others]: Candidates,
    private readonly situation: Situation,
  ) {
    this.#candidate = first;
    this.#others = others;
    this.#toolTokens = situation.tools.length > 0 ? tokensIn(JSON.stringify(situation.tools)) : 0;
  }

  /** A quarter of the context. It decides where a document's pages end, so it ignores small changes of scale. */
  get shareBytes(): number {
    const scale = Math.max(1, Math.round(this.#candidate.scale));
    return Math.floor((this.#facts.contextTokens / 4 / scale) * BYTES_PER_TOKEN);
  }

  /** That of the first model that is not known to be down. It never waits for one to come back. */
  async budget(): Promise<Budget> {
    await this.#persist(
      () => this.#learnFacts(true),
      () => false,
    );
    return { room: this.#room, shareBytes: this.shareBytes, vision: this.#vision };
  }

  /** How much of the room the words of the kept history and of these entries take. Images give way without a summary. */
  fullness(entries: HistoryEntry[]): number {
    return (estimateTokens(this.#history) + estimateTokens(entries)) / Math.max(1, this.#room);
  }

  /** The entries with their tool results cut as they were for the last request. */
  asSent(entries: HistoryEntry[]): HistoryEntry[] {
    return entries.map((entry) => {
      const bytes = entry.role === "tool" && this.#resultBytes.get(entry);
      return bytes ? { ...entry, text: shortenBytes(entry.text, bytes) } : entry;
    });
  }

  async ask(question: Question): Promise<Completion> {
    let began = false;
    const onText = (delta: string): void => {
      began = true;
      this.losses = { ...this.#trying };
      question.onText(delta);
    };
    const completion = await this.#persist(
      () => this.#request({ ...question, onText }),
      (failure) => this.#mend(failure, question),
      () => began,
    ).catch((error) => {
      throw error instanceof ModelError && error.kind === "image" ? (this.sightFailure ?? error) : error;
    });
    this.losses = { ...this.#trying };
    this.#candidate.report();
    return completion;
  }

  /** Nothing is tried again once text has gone out, since a second answer would not continue the first. */
  async #persist<T>(
    attempt: () => Promise<T>,
    mend: (failure: ModelFailure) => boolean,
    began = (): boolean => false,
  ): Promise<T> {
    for (;;) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof ModelError) || this.situation.signal.aborted) throw error;
        const down = DOWN.has(error.kind);
        if (down) this.#candidate.report(error);
        if (began() || !(down ? this.#moveOn(error) : mend(error.kind))) throw error;
      }
    }
  }

  get #history(): HistoryEntry[] {
    const { history } = this.situation;
    const { dropped, faded, refused } = this.#trying;
    const kept = history.slice(dropped, history.length - refused);
    return faded > dropped
      ? kept.map((entry, index) => (dropped + index < faded ? withoutImages(entry) : entry))
      : kept;
  }

  get #summary(): HistoryEntry[] {
    const { summary } = this.situation;
    return summary && !this.#trying.summaryRefused && !this.#summaryTooLong ? [summaryEntry(summary)] : [];
  }

  get #vision(): boolean {
    return this.#facts.vision !== false && !this.imagesRefused;
  }

  /** In estimated tokens: what the answer and the system prompt leave of the context. */
  get #free(): number {
    const { contextTokens } = this.#facts;
    const forPrompt = contextTokens - Math.min(contextTokens / 4, MOST_TOKENS_KEPT_FOR_ANSWER);
    return forPrompt / this.#candidate.scale - tokensIn(this.situation.prompt);
  }

  get #wantsTools(): boolean {
    return this.#toolTokens > 0 && this.#facts.tools !== false && !this.#toolsRefused;
  }

  get #canUseTools(): boolean {
    return this.#wantsTools && this.#toolTokens < this.#free;
  }

  get #room(): number {
    return this.#free - (this.#canUseTools ? this.#toolTokens : 0) - this.#tokens(this.#summary);
  }

  #tokens(entries: HistoryEntry[]): number {
    return estimateTokens(entries, this.#vision);
  }

  async #learnFacts(impatient: boolean): Promise<void> {
    this.#facts = await this.#candidate.model.facts(this.situation.signal, impatient);
    this.#mightSee = this.#facts.vision !== false;
  }

  async #request({ entries, withTools, needsSight, ...options }: Question): Promise<Completion> {
    const { prompt, tools } = this.situation;
    await this.#learnFacts(this.#others.length > 0);
    if (this.#wantsTools && !this.#canUseTools) this.#candidate.reportCrowdedOut(this.#facts.contextTokens);
    this.offeredTools = withTools && this.#canUseTools;
    const { sent, tokens } = this.#fit(entries);

    const images = await this.#images(sent);
    this.blind = entries.flatMap(imagesIn).some((id) => !images.has(id));
    if (this.blind && needsSight) {
      throw new ModelError("image", `models.${this.#candidate.name} cannot see images. Set a vision_model.`);
    }
    const messages = toMessages(prompt, sent, { images, tools: this.offeredTools });
    const estimate = tokensIn(prompt) + (this.offeredTools ? this.#toolTokens : 0) + tokens;
    const completion = await this.#complete({ ...options, messages, tools: this.offeredTools ? tools : [] }, estimate);
    if (images.size === 0) this.#calibrate(completion, estimate);
    return completion;
  }

  /** All that is to be sent. A server that truncates in silence would take the question before the results. */
  #fit(entries: HistoryEntry[]): { sent: HistoryEntry[]; tokens: number } {
    const left = (): number => this.#room - this.#tokens(this.asSent(entries));
    while (left() < 0) if (!this.#cutResults(entries)) break;
    const [summary, own, most] = [this.#summary, this.asSent(entries), left()];
    let kept = this.#tokens(this.#history);
    if (kept > most) {
      // Every trim costs the server its cache, so one trim makes room for many turns.
      this.#keepWithin(most / 2, most);
      kept = this.#tokens(this.#history);
    }
    return { sent: summary.concat(this.#history, own), tokens: this.#tokens(summary) + kept + this.#tokens(own) };
  }

  async #complete(
    { onQueued, ...request }: Omit<Question, "entries" | "withTools"> & Pick<ModelRequest, "messages" | "tools">,
    estimate: number,
  ): Promise<Completion> {
    const { actor, signal, onUse } = this.situation;
    const { name, model, scale } = this.#candidate;
    let startedAt: number | undefined;
    let writtenBytes = 0;
    let completion: Completion | undefined;
    const onStart = (): void => {
      startedAt = this.clock.now();
      onQueued?.(false);
    };
    const onText = (delta: string): void => {
      writtenBytes += Buffer.byteLength(delta);
      request.onText(delta);
    };
    onQueued?.(true);
    try {
      const impatient = this.#others.length > 0;
      completion = await model.complete({ ...request, actor, signal, impatient, onStart, onText });
      return completion;
    } finally {
      onQueued?.(false);
      // A request that was stopped reports nothing, and must not be a way round the limits.
      if (startedAt !== undefined && (completion || writtenBytes > 0 || signal.aborted)) {
        const completionTokens = Math.ceil((writtenBytes / BYTES_PER_TOKEN) * scale);
        const usage = completion?.usage ?? { promptTokens: estimate * scale, cachedTokens: 0, completionTokens };
        onUse({ ...usage, model: name, ms: this.clock.now() - startedAt });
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

  // Some servers count only what they had not cached or truncated, so a low count is believed slowly and only so far.
  #calibrate({ usage }: Completion, estimate: number): void {
    if (!usage?.promptTokens || estimate < FEWEST_TOKENS_TO_CALIBRATE) return;
    const measured = Math.min(4, Math.max(0.75, usage.promptTokens / estimate));
    this.#candidate.scale = Math.max(measured, (measured + this.#candidate.scale) / 2);
  }

  /**
   * An exchange is dropped only for its words; images become placeholders, oldest first. The next question is likely
   * to be about those of the last exchange, so for their sake history may take up to `most`.
   */
  #keepWithin(tokens: number, most = tokens): void {
    this.#trying.dropped += startWithin(this.#history, tokens);
    const history = this.#history;
    const lastQuestion = history.findLastIndex(({ role }) => role === "user");
    let used = this.#tokens(history);
    for (const [index, entry] of history.entries()) {
      if (!this.#vision || imagesIn(entry).length === 0) continue;
      if (used <= (index === lastQuestion ? most : tokens)) return;
      used -= this.#tokens([entry]) - this.#tokens([withoutImages(entry)]);
      this.#trying.faded = this.#trying.dropped + index + 1;
    }
  }

  /** Halves the results of earlier rounds, which the model has read, and the newest only once those are stubs. */
  #cutResults(entries: HistoryEntry[]): boolean {
    const bytesOf = (result: ToolEntry): number => this.#resultBytes.get(result) ?? Buffer.byteLength(result.text);
    const isLong = (entry: HistoryEntry): entry is ToolEntry =>
      entry.role === "tool" && bytesOf(entry) > SMALLEST_RESULT_BYTES;
    const lastRound = entries.findLastIndex(({ role }) => role === "assistant");
    const earlier = entries.slice(0, lastRound).filter(isLong);
    const results = earlier.length > 0 ? earlier : entries.filter(isLong);
    for (const result of results) this.#resultBytes.set(result, Math.floor(bytesOf(result) / 2));
    return results.length > 0;
  }

  /** Changes something that may cure the failure, and says whether there was anything left to change. */
  #mend(failure: ModelFailure, { entries, needsSight }: Question): boolean {
    if (failure === "overflow") return this.#shrink(entries);
    if (failure === "no-tools") return this.#giveUpTools();
    if (this.blind && needsSight) return false;
    const showedImages = this.#vision && [...this.#history, ...entries].some((entry) => imagesIn(entry).length > 0);
    if (showedImages) this.imagesRefused = true;
    return showedImages || (failure === "rejected" && this.#leaveOutHistory());
  }

  #giveUpTools(): boolean {
    this.#toolsRefused = true;
    return this.offeredTools;
  }

  #moveOn(cause: ModelError): boolean {
    const next = this.#others.shift();
    if (!next) return false;
    if (this.#mightSee) this.sightFailure ??= cause;
    this.#mightSee = true;
    this.#candidate = next;
    this.#toolsRefused = false;
    this.#trying = { ...this.losses };
    return true;
  }

  #shrink(entries: HistoryEntry[]): boolean {
    if (this.#history.length > 0) this.#keepWithin(this.#tokens(this.#history) / 2);
    else if (this.#cutResults(entries)) return true;
    else if (this.#summary.length > 0) this.#summaryTooLong = true;
    else return this.#giveUpTools();
    return true;
  }

  /** Something stored may be what the model refuses. It is most likely the last exchange, which it has never been sent. */
  #leaveOutHistory(): boolean {
    const history = this.#history;
    if (history.length > 0 && this.#trying.refused === 0) {
      let start = history.findLastIndex(({ role }) => role === "user");
      while (history[start - 1]?.role === "user") start--;
      this.#trying.refused = history.length - Math.max(0, start);
      return true;
    }
    if (history.length === 0 && this.#summary.length === 0) return false;
    this.#trying.dropped += history.length;
    this.#trying.summaryRefused = true;
    return true;
  }
}
