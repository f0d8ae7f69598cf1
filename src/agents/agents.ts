import type { Config } from "../config/config.ts";
import type { Clock } from "../contract/index.ts";
import type { Agent } from "./agent.ts";
import type { Candidate } from "./asker.ts";
import { ModelAgent } from "./model-agent.ts";
import type { Model, ModelError } from "./models/model.ts";
import type { Models } from "./models/models.ts";

/** Makes the back end for a turn, and keeps what turns have learned about each model. */
export class Agents {
  /** By the model itself, so that changed settings start afresh. */
  readonly #candidates = new WeakMap<Model, Candidate>();

  /** `needsAdmin` is called once for a refused key or an empty balance, and again only after the model has worked. */
  constructor(
    private readonly clock: Clock,
    private readonly models: Models,
    private readonly needsAdmin: (model: string, error: ModelError) => void,
  ) {}

  /** Undefined if there is no model. */
  create(config: Config, choice: { model?: string; visionModel?: string }): Agent | undefined {
    const withFallbacks = (name: string | undefined): Candidate[] =>
      name === undefined
        ? []
        : [name, ...(config.models.get(name)?.fallback ?? [])].flatMap((name) => this.#candidate(name) ?? []);
    const [first, ...others] = withFallbacks(choice.model);
    return first && new ModelAgent(this.clock, [first, ...others], withFallbacks(choice.visionModel), config.tools);
  }

  #candidate(name: string): Candidate | undefined {
    const model = this.models.get(name);
    let told = false;
    const report = (error?: ModelError): void => {
      const forAdmin = error?.kind === "key" || error?.kind === "balance";
      if (forAdmin && !told) this.needsAdmin(name, error);
      told = error !== undefined && (told || forAdmin);
    };
    return model && this.#candidates.getOrInsertComputed(model, () => ({ name, model, scale: 1, report }));
  }
}
