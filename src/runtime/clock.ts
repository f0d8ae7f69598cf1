import type { Clock } from "../contract/index.ts";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

// A longer delay overflows the runtime's timer, which then fires at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function createClock(now: Clock["now"], after: Clock["after"]): Clock {
  const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      const wake = (): void => {
        cancel();
        signal?.removeEventListener("abort", wake);
        resolve();
      };
      const cancel = after(ms, wake);
      signal?.addEventListener("abort", wake);
    });
  return { now, after, sleep };
}

export const systemClock: Clock = createClock(Date.now, (ms, action) => {
  const timer = setTimeout(action, Math.min(ms, LONGEST_TIMER_MS));
  return () => clearTimeout(timer);
});

/** For measuring waits: a reading that stands still when the clock is set back. Only differences mean anything. */
export function steady(clock: Clock): () => number {
  let last = clock.now();
  let setBackMs = 0;
  return () => {
    const now = clock.now();
    setBackMs += Math.max(0, last - now);
    last = now;
    return now + setBackMs;
  };
}

/** Doubles with each failure up to `longestMs`, and is jittered so that many clients do not return in step. */
export function backoffMs(failures: number, firstMs: number, longestMs: number): number {
  const ceiling = Math.min(longestMs, firstMs * 2 ** (failures - 1));
  return Math.round(ceiling * (0.5 + Math.random() / 2));
}
