import type { ModelConfig } from "../../config/config.ts";
import type { Discovery } from "./discovery.ts";
import type { Ability, Failure } from "./failures.ts";
import type { ModelFacts } from "./model.ts";
import { presets } from "./presets.ts";
import { nameSuggestsOpening, type Opening } from "./thoughts.ts";

const LOCAL_CONTEXT_GUESS = 4096;
const REMOTE_CONTEXT_GUESS = 32_768;
/** Answering several at once is not worth leaving each of them less than this. */
const SMALLEST_SHARE = 4096;

/** Weighs the settings, what the probes told and what requests have shown since. */
export class Knowledge {
  #statedContext?: number;
  readonly #refused = new Set<Ability>();
  readonly #seenOpening: Opening = {};

  constructor(
    private readonly config: ModelConfig,
    private readonly local: boolean,
  ) {}

  /** `atOnce` is how many requests the server may be sent together. */
  facts(server: Discovery, atOnce: number): ModelFacts {
    const guess = Math.max(
      presets[server.kind].contextTokens ?? 0,
      this.local ? LOCAL_CONTEXT_GUESS : REMOTE_CONTEXT_GUESS,
    );
    const sharers = server.sharesContext ? Math.min(atOnce, server.slots ?? 1) : 1;
    const share = Math.floor((this.#statedContext ?? server.contextTokens ?? guess) / sharers);
    const setting = this.config.context_tokens;
    return {
      contextTokens: setting ? Math.min(setting, this.#statedContext ? share : setting) : share,
      vision: this.has("vision", server),
      tools: this.has("tools", server),
    };
  }

  /** A refusal counts for more than the setting, or every request would fail in the same way. */
  has(ability: Ability, server: Discovery): boolean | undefined {
    return this.#refused.has(ability) ? false : (this.config[ability] ?? server[ability]);
  }

  /** How many requests the server can usefully take at once, if it tells. */
  usefulSlots({ slots, sharesContext, contextTokens }: Discovery): number | undefined {
    if (!slots || !sharesContext || !contextTokens) return slots;
    return Math.max(1, Math.min(slots, Math.floor(contextTokens / (this.config.context_tokens ?? SMALLEST_SHARE))));
  }

  /** Whether to hold a reply back until its `</think>`. A wrong suspicion costs one reply its streaming. */
  startsInThought(server: Discovery, mode: keyof Opening): boolean {
    const rendered = server.opening?.[mode];
    const { usual, switchedOff, [mode]: seen } = this.#seenOpening;
    return rendered || (seen ?? rendered ?? (usual || switchedOff || (server.mayOpen ?? nameSuggestsOpening(server))));
  }

  sawReply(mode: keyof Opening, startedInThought: boolean | undefined): void {
    this.#seenOpening[mode] = startedInThought ?? this.#seenOpening[mode];
  }

  sawFailure({ advice }: Failure): void {
    this.#statedContext = advice.contextTokens ?? this.#statedContext;
    if (advice.lacks) this.#refused.add(advice.lacks);
  }

  /** The server may have been restarted with other flags. */
  forgetRefusals(): void {
    this.#statedContext = undefined;
    this.#refused.clear();
  }
}
