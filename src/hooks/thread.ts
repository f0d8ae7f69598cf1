import type { Clock, Logger } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Reply, Report, Request } from "./worker.ts";

const ENTRY = Bun.isStandaloneExecutable ? "./hooks/worker.ts" : new URL("./worker.ts", import.meta.url).href;

/** `why` completes "the hook ...". */
export type Answer = Reply | { type: "ended"; why: string };

/** One life of the worker. It takes one request at a time, so that it is always clear whose fault a hang is. */
export class HookThread {
  readonly #worker = new Worker(ENTRY);
  #answer: ((answer: Answer) => void) | undefined;
  ended = false;

  constructor(
    private readonly clock: Clock,
    log: Logger,
  ) {
    this.#worker.addEventListener("message", ({ data }: MessageEvent<Report>) => {
      if (data.type !== "stray") return this.#answer?.(data);
      log.warn(`${data.thrown.place ?? "a hook"} threw ${data.thrown.name} in work that nothing waited for`);
    });
    for (const event of ["error", "close"]) this.#worker.addEventListener(event, () => this.end("crashed"));
  }

  ask(request: Request, seconds: number): Promise<Answer> {
    if (this.ended) return Promise.resolve({ type: "ended", why: "was stopped" });
    const { promise, resolve } = Promise.withResolvers<Answer>();
    this.#worker.postMessage(request);
    this.#answer = resolve;
    return promise.finally(this.clock.after(seconds * SECOND, () => this.end(`took longer than ${seconds} s`)));
  }

  end(why = "was stopped"): void {
    if (this.ended) return;
    this.ended = true;
    this.#worker.terminate();
    this.#answer?.({ type: "ended", why });
  }
}
