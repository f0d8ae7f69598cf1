import type { Config } from "../config/config.ts";
import type { Chain, HookParts } from "./chain.ts";
import type { HookEvents, Hooked, HookPoint } from "./points.ts";

/** The operator's hook files. With none, no thread is started and the rest of this folder is never loaded. */
export class Hooks {
  /** Every chain that may have a thread: in force, being replaced, or prepared. */
  readonly #open = new Set<Chain>();
  #inForce: Chain | undefined;
  #prepared: Chain | undefined;

  constructor(private readonly parts: HookParts) {}

  /** Loads the files, or throws an OperatorError, and touches nothing. The returned function puts them in place. */
  async prepare({ files, timeout_seconds }: Config["hooks"]): Promise<() => void> {
    // A reload that was refused for another reason leaves its chain unused.
    if (this.#prepared !== this.#inForce) this.#retire(this.#prepared);
    const next = this.#inForce?.holds(files) ? this.#inForce : await this.#load(files, timeout_seconds);
    this.#prepared = next;
    return () => {
      if (next !== this.#inForce) this.#retire(this.#inForce);
      if (next) next.seconds = timeout_seconds;
      this.#inForce = next;
    };
  }

  has(point: HookPoint): boolean {
    return this.#inForce?.has(point) ?? false;
  }

  /** What is wrong with each hook in force whose last run failed. */
  faults(): string[] {
    return this.#inForce?.faults() ?? [];
  }

  /** Never throws. */
  run<Point extends HookPoint>(point: Point, event: HookEvents[Point]): Promise<Hooked<Point>> {
    return this.#inForce?.has(point) ? this.#inForce.run(point, event) : Promise.resolve({ event });
  }

  /** Hooks that are running, or are asked for from now on, fail: nothing gets past them unseen. */
  close(): void {
    for (const chain of this.#open) chain.close();
  }

  async #load(files: readonly string[], seconds: number): Promise<Chain | undefined> {
    if (files.length === 0) return undefined;
    const { Chain } = await import("./chain.ts");
    const chain = new Chain(this.parts, files, seconds);
    this.#open.add(chain);
    try {
      await chain.load();
    } catch (error) {
      this.#retire(chain);
      throw error;
    }
    return chain;
  }

  #retire(chain: Chain | undefined): void {
    chain?.retire().then(() => this.#open.delete(chain));
  }
}
