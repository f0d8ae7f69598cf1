import type { Clock } from "../src/contract/index.ts";
import { createClock } from "../src/runtime/clock.ts";

export interface FakeClock extends Clock {
  /** The delays of the timers that are set, shortest first. */
  pending(): number[];
  /** Moves time on, firing the timers on the way in order. It does not wait for the I/O that they start. */
  advance(ms: number): Promise<void>;
}

interface Timer {
  at: number;
  action(): void;
}

/** Lets real I/O that is ready run. */
export const settle = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, 1));

/** Waits, in real time, until `condition` gives something truthy, and returns that. */
export async function until<T>(
  condition: () => T | Promise<T>,
  what = condition.toString(),
  timeoutMs = 10_000,
): Promise<NonNullable<T>> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Gave up waiting for: ${what}`);
    await settle();
  }
}

/** A clock that stands still until it is moved. */
export function fakeClock(start = Date.UTC(2027, 0, 4, 9)): FakeClock {
  let now = start;
  const timers = new Set<Timer>();
  const clock = createClock(
    () => now,
    (ms, action) => {
      const timer = { at: now + ms, action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  );
  const earliest = (): Timer | undefined =>
    [...timers].reduce<Timer | undefined>((first, timer) => (first && first.at <= timer.at ? first : timer), undefined);

  return {
    ...clock,
    pending: () => [...timers].map((timer) => timer.at - now).sort((a, b) => a - b),
    async advance(ms) {
      const end = now + ms;
      for (let timer = earliest(); timer && timer.at <= end; timer = earliest()) {
        timers.delete(timer);
        now = Math.max(now, timer.at);
        timer.action();
        await new Promise((resolve) => setImmediate(resolve));
      }
      now = end;
    },
  };
}
