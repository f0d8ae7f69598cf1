import { describeProblem, type ModelConfig } from "../../config/config.ts";
import type { Clock, Logger } from "../../contract/index.ts";
import { MINUTE } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/errors.ts";
import { abortable } from "../../runtime/signals.ts";
import { Answer } from "./answer.ts";
import { type Discovery, discover } from "./discovery.ts";
import { Exchange } from "./exchange.ts";
import { Failure } from "./failures.ts";
import { Endpoint } from "./http.ts";
import { type Completion, type Model, ModelError, type ModelFacts, type ModelRequest } from "./model.ts";
import type { FairQueue } from "./queue.ts";
import { Retries } from "./retries.ts";

const LOCAL_CONTEXT_GUESS = 4096;
const REMOTE_CONTEXT_GUESS = 32_768;
const RECHECK_MS = MINUTE;

export interface Surroundings {
  clock: Clock;
  log: Logger;
  queue: FairQueue;
  /** Ends every request and probe. */
  closed: AbortSignal;
}

/** One `[models]` table with fixed settings, and what has been learned about its server. */
export class ServedModel implements Model {
  running = 0;
  waiting = 0;
  /** Why the last request failed, until one succeeds. */
  lastFault?: string;

  readonly #endpoint: Endpoint;
  readonly #unusable?: ModelError;
  #server?: Discovery;
  /** The server may have been replaced since `#server` was learned. */
  #stale = false;
  #discovering?: Promise<Discovery>;
  #recheckAt = 0;
  #statedContext?: number;
  #startsInThought = false;

  constructor(
    readonly config: ModelConfig,
    private readonly surroundings: Surroundings,
  ) {
    this.#endpoint = new Endpoint(config, surroundings.clock);
    if (config.fault) this.#unusable = new ModelError("key", describeProblem(config.fault));
    else if (/[^ -~]/.test(config.api_key)) this.#unusable = this.#endpoint.failures.unsendableKey();
    this.lastFault = this.#unusable?.message;
  }

  /** Starts discovery, so that the first message need not wait for it. */
  warmUp(): void {
    if (this.#unusable) return;
    this.#discover().catch((error: unknown) => {
      if (this.surroundings.closed.aborted) return;
      this.lastFault = messageOf(error);
      this.surroundings.log.warn(this.lastFault, { model: this.config.name });
    });
  }

  async facts(signal: AbortSignal): Promise<ModelFacts> {
    const { contextTokens } = await this.#persist(this.#admit(signal), async (server) => server);
    const guess = this.#endpoint.address.local ? LOCAL_CONTEXT_GUESS : REMOTE_CONTEXT_GUESS;
    const setting = this.config.context_tokens;
    const stated = this.#statedContext;
    return { contextTokens: setting ? Math.min(setting, stated ?? setting) : (stated ?? contextTokens ?? guess) };
  }

  async complete(request: ModelRequest): Promise<Completion> {
    const { actor, priority } = request;
    const signal = this.#admit(request.signal);
    let count: "waiting" | "running" = "waiting";
    this.waiting++;
    try {
      return await this.surroundings.queue.run({ actor, priority, signal }, () => {
        this.waiting--;
        this.running++;
        count = "running";
        return this.#persist(signal, (server) => this.#ask(server, request, signal));
      });
    } finally {
      this[count]--;
    }
  }

  /** Returns the signal that a request lives by. */
  #admit(signal: AbortSignal): AbortSignal {
    signal.throwIfAborted();
    if (this.#unusable) throw this.#unusable;
    return AbortSignal.any([signal, this.surroundings.closed]);
  }

  /** Runs `attempt` against the discovered server, and again for as long as its failures allow. */
  async #persist<T>(signal: AbortSignal, attempt: (server: Discovery) => Promise<T>): Promise<T> {
    const { clock, log } = this.surroundings;
    const retries = new Retries(this.config, clock);
    for (;;) {
      signal.throwIfAborted();
      try {
        const known = this.#stale ? undefined : this.#server;
        return await attempt(known ?? (await abortable(this.#discover(), signal)));
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof Failure)) throw error;
        const waitMs = retries.waitMs(error.advice);
        if (error.kind !== "overflow") this.lastFault = error.message;
        if (waitMs === undefined) throw error;
        log.debug("Asking the model again", { model: this.config.name, failure: error.kind, waitMs });
        if (waitMs > 0) await clock.sleep(waitMs, signal);
      }
    }
  }

  async #ask(server: Discovery, request: ModelRequest, signal: AbortSignal): Promise<Completion> {
    const { wire, bases } = server;
    const answer = new Answer({
      maxCharacters: this.config.max_answer_characters,
      startsInThought: server.startsInThought || this.#startsInThought,
      onText: (delta) => request.onText(delta),
    });
    try {
      const body = wire.body(request.messages, this.config, server);
      const completion = await new Exchange(this.#endpoint, wire, answer).run(bases[0], body, signal);
      this.lastFault = undefined;
      this.#keep(server);
      return completion;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const respelled = answer.begun ? undefined : respell(server, error);
      if (respelled) return await this.#ask(respelled, request, signal);
      this.#learnFrom(error, server);
      // The caller has shown part of an answer, so nobody may quietly ask again, here or after shrinking the prompt.
      throw answer.begun ? new Failure(error.kind === "timeout" ? "timeout" : "cut", error.message) : error;
    } finally {
      this.#startsInThought = answer.startedInThought ?? this.#startsInThought;
    }
  }

  /** After an answer the server is awake and the model loaded, so what was left open can be asked again. */
  #keep(server: Discovery): void {
    const now = this.surroundings.clock.now();
    if (this.#server?.wire === server.wire) {
      Object.assign(this.#server, { bases: [server.bases[0]], refusesStreamOptions: server.refusesStreamOptions });
    }
    if (this.#server?.settled || now < this.#recheckAt) return;
    this.#recheckAt = now + RECHECK_MS;
    this.warmUp();
  }

  #learnFrom({ kind, advice }: Failure, server: Discovery): void {
    if (kind === "overflow") {
      this.#statedContext = advice.contextTokens ?? this.#statedContext;
      // Ollama's error states no size, but the model is loaded now, so its length can be read.
      if (server.kind === "ollama") this.#stale = true;
    } else if (advice.restarted || kind === "not-found") {
      this.#stale = true;
      this.#statedContext = undefined;
    }
  }

  #discover(): Promise<Discovery> {
    this.#discovering ??= discover(this.#endpoint, this.surroundings.closed)
      .then((found) => this.#adopt(found))
      .finally(() => {
        this.#discovering = undefined;
      });
    return this.#discovering;
  }

  #adopt(found: Discovery): Discovery {
    // Probes that went unanswered are no reason to forget what earlier ones told.
    const server = found.assumed ? (this.#server ?? found) : found;
    this.#server = server;
    this.#stale = false;
    const { kind, contextTokens } = server;
    this.surroundings.log.debug("Found the model server", { model: this.config.name, kind, contextTokens });
    return server;
  }
}

/** Another way to spell a request that the server refused for its spelling. */
function respell(server: Discovery, { advice }: Failure): Discovery | undefined {
  const [, next, ...rest] = server.bases;
  if (advice.wrong === "path" && next !== undefined) return { ...server, bases: [next, ...rest] };
  if (advice.wrong === "stream_options" && !server.refusesStreamOptions) {
    return { ...server, refusesStreamOptions: true };
  }
  return undefined;
}
