import type { Clock } from "../contract/index.ts";
import { interrupted, type Outcome } from "./protocol.ts";

interface Waiting {
  check(result: unknown): unknown;
  settle(outcome: Outcome): void;
}

/** The requests that one end of a tunnel has sent and still waits on, by their frames' numbers. */
export class Unanswered {
  readonly #waiting = new Map<number, Waiting>();

  constructor(
    private readonly clock: Clock,
    /** What a request is told when its time is up. */
    private readonly tooLate: string,
  ) {}

  get size(): number {
    return this.#waiting.size;
  }

  has(seq: number): boolean {
    return this.#waiting.has(seq);
  }

  /** It never rejects. `check` gives the result as it is to be believed, or throws out of `answer`. */
  expect(seq: number, withinMs: number, check: Waiting["check"]): Promise<Outcome> {
    const { promise, resolve } = Promise.withResolvers<Outcome>();
    const settle = (outcome: Outcome): void => {
      cancel();
      this.#waiting.delete(seq);
      resolve(outcome);
    };
    const cancel = this.clock.after(withinMs, () => settle(interrupted(this.tooLate)));
    this.#waiting.set(seq, { check, settle });
    return promise;
  }

  /** One that comes too late is dropped. */
  answer(to: number, outcome: Outcome): void {
    const waiting = this.#waiting.get(to);
    waiting?.settle("refusal" in outcome ? outcome : { result: waiting.check(outcome.result) });
  }

  abandon(cause: string): void {
    for (const { settle } of this.#waiting.values()) settle(interrupted(cause));
  }
}
