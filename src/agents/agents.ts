import type { Config } from "../config/config.ts";
import type { Clock } from "../contract/index.ts";
import type { Services } from "../runtime/services.ts";
import type { Pool } from "./acp/pool.ts";
import type { Agent } from "./agent.ts";
import type { Candidate } from "./asker.ts";
import { ModelAgent } from "./model-agent.ts";
import { type Model, ModelError, type ModelFailure } from "./models/model.ts";
import type { Models } from "./models/models.ts";

const FOR_ADMINS: readonly ModelFailure[] = ["key", "balance"];

/** Makes the back end for a turn, and keeps what turns have learned about each model. */
export class Agents {
  /** By the model itself, so that changed settings start afresh. */
  readonly #candidates = new WeakMap<Model, Candidate>();
  #pool: Promise<Pool> | undefined;

  /** `needsAdmin` is called once for each trouble. For a key or a balance, it is called again after the model has worked. */
  constructor(
    private readonly clock: Clock,
    private readonly models: Pick<Models, "get">,
    private readonly needsAdmin: (model: string, error: ModelError) => void,
  ) {}

  /** Undefined if there is no model. */
  create(config: Config, choice: { model?: string; visionModel?: string }): Agent | undefined {
    const withFallbacks = (name: string | undefined): Candidate[] =>
      name === undefined
        ? []
        : [...new Set([name, ...(config.models.get(name)?.fallback ?? [])])].flatMap(
            (name) => this.#candidate(name) ?? [],
          );
    const [first, ...others] = withFallbacks(choice.model);
    return first && new ModelAgent(this.clock, [first, ...others], withFallbacks(choice.visionModel), config.tools);
  }

  /** The processes of external agents. Nothing of them is loaded before the first is needed. */
  pool(services: Services): Promise<Pool> {
    this.#pool ??= import("./acp/pool.ts").then(({ Pool }) => new Pool(services));
    return this.#pool;
  }

  /** Call once a new config is in force. */
  async reconcile(): Promise<void> {
    (await this.#pool)?.reconcile();
  }

  async close(): Promise<void> {
    await (await this.#pool)?.close();
  }

  #candidate(name: string): Candidate | undefined {
    const model = this.models.get(name);
    return model && this.#candidates.getOrInsertComputed(model, () => this.#meet(name, model));
  }

  #meet(name: string, model: Model): Candidate {
    const told = new Set<ModelFailure>();
    const tellOnce = (error: ModelError): void => {
      if (!told.has(error.kind)) this.needsAdmin(name, error);
      told.add(error.kind);
    };
    return {
      name,
      model,
      scale: 1,
      report(error) {
        if (!error) for (const kind of FOR_ADMINS) told.delete(kind);
        else if (FOR_ADMINS.includes(error.kind)) tellOnce(error);
      },
      reportCrowdedOut(contextTokens) {
        const cure = `List fewer tools, or raise the server's context and models.${name}.context_tokens.`;
        const cause = `An agent's tools do not fit its context of ${contextTokens} tokens, so it chats without them.`;
        tellOnce(new ModelError("overflow", `${cause} ${cure}`));
      },
    };
  }
}
