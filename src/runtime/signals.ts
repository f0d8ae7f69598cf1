import type { Clock } from "../contract/index.ts";

/** Settles with `work`, or rejects as soon as `signal` ends, even if the work pays it no heed. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

interface Deadline extends Disposable {
  signal: AbortSignal;
  /** Whether it was the time that ran out, whatever became of `outer`. */
  passed(): boolean;
  /** Stops the timer. Disposing also ends the signal, which closes any response that was left unread. */
  cancel(): void;
}

/** A signal that ends with `outer`, or after `ms` with what `late` gives. */
export function deadlineIn(clock: Clock, ms: number, outer?: AbortSignal, late?: () => Error): Deadline {
  const own = new AbortController();
  const cancel = clock.after(ms, () => own.abort(late?.()));
  return {
    signal: outer ? AbortSignal.any([outer, own.signal]) : own.signal,
    passed: () => own.signal.aborted,
    cancel,
    [Symbol.dispose](): void {
      cancel();
      own.abort();
    },
  };
}

/** Waits for `work`, but no longer than `ms`, and says whether it finished. */
export async function finishesWithin(clock: Clock, ms: number, work: Promise<unknown>): Promise<boolean> {
  const { promise, resolve } = Promise.withResolvers<boolean>();
  const cancel = clock.after(ms, () => resolve(false));
  const finished = (): void => resolve(true);
  work.then(finished, finished);
  return promise.finally(cancel);
}
