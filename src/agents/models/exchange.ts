import { textOf } from "../../runtime/bodies.ts";
import { SECOND } from "../../runtime/clock.ts";
import type { Answer } from "./answer.ts";
import { Calls } from "./calls.ts";
import type { Endpoint } from "./http.ts";
import { parseJson } from "./json.ts";
import type { Completion, Usage } from "./model.ts";
import { Watchdog } from "./watchdog.ts";
import type { Framer, Wire } from "./wire.ts";

/** How long the token counts may take to follow an answer that is already whole. */
const USAGE_GRACE_MS = 2 * SECOND;
/** One event may hold a whole answer and its thoughts, each character written as `\uXXXX`. */
const EVENT_SIZE_PER_CHARACTER = 12;
const EVENT_OVERHEAD = 64 * 1024;

/** One HTTP request for one answer, under the two deadlines. */
export class Exchange {
  readonly #hangUp = new AbortController();
  readonly #watchdog: Watchdog;
  readonly #calls: Calls;
  #deadline: "first_token_seconds" | "between_tokens_seconds" = "first_token_seconds";
  #finish?: Completion["finish"];
  #usage?: Usage;
  #reasonedUnseen = false;
  #understood = false;
  #over = false;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly wire: Wire,
    private readonly answer: Answer,
  ) {
    this.#calls = new Calls(endpoint.config.max_answer_characters);
    this.#watchdog = new Watchdog(endpoint.clock, () => this.#hangUp.abort(endpoint.failures.timeout(this.#deadline)));
  }

  async run(base: string, body: object, signal: AbortSignal): Promise<Completion> {
    signal.throwIfAborted();
    const { endpoint } = this;
    const hangUp = this.#hangUp;
    const stop = (): void => hangUp.abort(signal.reason);
    signal.addEventListener("abort", stop);
    this.#watchdog.feed(endpoint.config.first_token_seconds * SECOND);
    try {
      const response = await endpoint.fetch(base + this.wire.path, hangUp.signal, body).catch((error: unknown) => {
        throw endpoint.failures.connection(error);
      });
      if (!response.ok) throw await endpoint.failureOf(response);
      await this.#read(response);
      signal.throwIfAborted();
      if (!this.#finish) throw endpoint.failures.cut();
      return this.#completion(this.#finish);
    } catch (error) {
      signal.throwIfAborted();
      hangUp.signal.throwIfAborted();
      throw error;
    } finally {
      this.#watchdog.stop();
      signal.removeEventListener("abort", stop);
    }
  }

  #completion(stated: Completion["finish"]): Completion {
    const { text, finish } = this.answer.end(stated);
    const { thoughts } = this.answer;
    const calls = this.#calls.end(finish);
    return {
      text,
      finish,
      usage: this.#usage,
      ...calls,
      ...(calls.calls && thoughts && { reasoning: thoughts }),
      ...((this.#reasonedUnseen || thoughts.trim()) && { reasoned: true }),
    };
  }

  /** Leaving the loop early cancels the body, which hangs up and so frees the server's slot. */
  async #read(response: Response): Promise<void> {
    const { config, failures } = this.endpoint;
    const limit = config.max_answer_characters * EVENT_SIZE_PER_CHARACTER + EVENT_OVERHEAD;
    let framer: Framer | undefined;
    for await (const piece of textOf(response)) {
      const text = framer ? piece : piece.trimStart();
      if (!text) continue;
      if (!framer && text.startsWith("<")) throw failures.notAnApi("a web page");
      framer ??= this.wire.framer(text.charAt(0), limit, (event) => this.#take(event));
      if (!framer.feed(text)) throw failures.oversized();
      if (this.#over) return;
    }
    framer?.end();
    const isStream = /event-stream|ndjson/.test(response.headers.get("content-type") ?? "");
    if (framer && !this.#understood && !isStream) throw failures.notAnApi("something unreadable");
  }

  #take(event: string): void {
    if (this.#over || this.#hangUp.signal.aborted) return;
    // Skipping a damaged event would leave a hole in an answer that looks whole.
    const chunk = this.wire.read(event) ?? (event.startsWith("{") && !parseJson(event) ? { last: true } : undefined);
    if (!chunk) return;
    this.#understood = true;
    if (chunk.failed && !this.#finish) throw this.endpoint.failures.refusal(200, event);
    if (chunk.reasoning) this.answer.reasoning(chunk.reasoning);
    if (chunk.content) this.answer.content(chunk.content);
    let progressed = Boolean(chunk.content || chunk.reasoning);
    for (const fragment of chunk.calls ?? []) progressed = this.#calls.add(fragment) || progressed;
    this.#usage = chunk.usage ?? this.#usage;
    if (chunk.reasonedUnseen) this.#reasonedUnseen = true;
    const full = this.answer.full || this.#calls.full;
    this.#finish = full ? "length" : (this.#finish ?? chunk.finish);
    this.#over = chunk.last || full;
    if (this.#finish) {
      this.#watchdog.feed(USAGE_GRACE_MS);
    } else if (progressed) {
      this.#deadline = "between_tokens_seconds";
      this.#watchdog.feed(this.endpoint.config.between_tokens_seconds * SECOND);
    }
  }
}
