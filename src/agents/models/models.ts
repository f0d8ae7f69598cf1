import type { ModelConfig } from "../../config/config.ts";
import type { Clock, Logger } from "../../contract/index.ts";
import { serverOf } from "./address.ts";
import { type Model, ModelError } from "./model.ts";
import { FairQueue } from "./queue.ts";
import { ServedModel } from "./served-model.ts";

export interface ModelStatus {
  name: string;
  server: string;
  running: number;
  waiting: number;
  /** Why the last request or probe failed, until a request succeeds. */
  lastFault?: string;
}

/** The configured models, and the queue of each server that they are on. */
export class Models {
  readonly #services: { clock: Clock; log: Logger };
  readonly #closing = new AbortController();
  /** Never pruned: a turn may still hold a model that has left the config, and its server may come back into it. */
  readonly #queues = new Map<string, FairQueue>();
  #models = new Map<string, ServedModel>();

  constructor(services: { clock: Clock; log: Logger }) {
    this.#services = services;
  }

  /** Unchanged models keep what they have learned. Requests under way finish on the settings they began with. */
  reconcile(configs: Map<string, ModelConfig>): void {
    const previous = this.#models;
    this.#models = new Map();
    for (const [server, sharing] of Map.groupBy(configs.values(), ({ base_url }) => serverOf(base_url))) {
      const slots = Math.min(...sharing.map(({ concurrency }) => concurrency));
      const queue = this.#queues.get(server) ?? new FairQueue(slots);
      this.#queues.set(server, queue);
      queue.resize(slots);
      for (const config of sharing) {
        const old = previous.get(config.name);
        const unchanged = old && Bun.deepEquals({ ...old.config, concurrency: config.concurrency }, config);
        this.#models.set(config.name, unchanged ? old : this.#start(config, queue));
      }
    }
  }

  get(name: string): Model | undefined {
    return this.#models.get(name);
  }

  status(): ModelStatus[] {
    return [...this.#models].map(([name, { config, running, waiting, lastFault }]) => ({
      name,
      server: serverOf(config.base_url),
      running,
      waiting,
      lastFault,
    }));
  }

  /** Ends every probe and request, waiting or running. */
  close(): void {
    this.#closing.abort(new ModelError("unreachable", "Turnpike is stopping."));
  }

  #start(config: ModelConfig, queue: FairQueue): ServedModel {
    const model = new ServedModel(config, { ...this.#services, queue, closed: this.#closing.signal });
    model.warmUp();
    return model;
  }
}
