import type { Clock } from "../contract/index.ts";
import { DAY } from "../runtime/clock.ts";
import type { Store } from "./store.ts";

/** The clock went from one time to the other, and nothing shows that so much time passed. */
interface Leap {
  from: number;
  to: number;
  /** Until the leap the clock had been set back, so times up to this one say nothing of a record's age. */
  wrongUntil?: number;
}

interface Timeline {
  seenAt: number;
  setBackFrom?: number;
  leaps: Leap[];
}

const OWNER = "@clock";
const LONGEST_STEP_MS = DAY;
// Between two runs, only its size tells a leap from a machine that was off.
const LONGEST_DOWNTIME_MS = 500 * DAY;
const MOST_LEAPS = 20;

/** How old records are, with the clock's leaps left out. A board without a battery leaps by years at each boot. */
export class Ages {
  readonly #openedAt: number;
  #timeline: Timeline | undefined;
  /** Set by whoever calls `look` every hour. Without that, a long step may be real. */
  isWatched = false;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.#openedAt = clock.now();
  }

  /** What is older than `ms` has a time between these two. */
  beyond(ms: number): [after: number, before: number] {
    const { seenAt, leaps } = this.look();
    let [moment, leftMs, after] = [seenAt, ms, -1];
    for (const { from, to, wrongUntil = -1 } of leaps) {
      // The clock has since been set back over this one.
      if (to > moment) continue;
      if (moment - leftMs >= to) break;
      leftMs -= moment - to;
      moment = from;
      after = Math.max(after, wrongUntil);
    }
    return [after, Math.round(moment - leftMs)];
  }

  /** The time that the clock showed `ms` ago. */
  ago(ms: number): number {
    return this.beyond(ms)[1];
  }

  hasPassed(ms: number, since: number): boolean {
    const [after, before] = this.beyond(ms);
    return since > after && since <= before;
  }

  look(): Timeline {
    if (!this.#timeline) {
      const kept = this.store.get<{ value: string }>("SELECT value FROM channel_values WHERE owner = ?", OWNER);
      const last: Timeline = kept ? JSON.parse(kept.value) : { seenAt: this.#openedAt, leaps: [] };
      this.#timeline = moved(last, this.#openedAt, LONGEST_DOWNTIME_MS);
    }
    this.#timeline = moved(this.#timeline, this.clock.now(), this.isWatched ? LONGEST_STEP_MS : LONGEST_DOWNTIME_MS);
    return this.#timeline;
  }

  /** Call inside a write. Its own time is one that no sweep reaches. */
  keep(): void {
    const sql = "INSERT OR REPLACE INTO channel_values VALUES (?, 'timeline', ?, ?)";
    this.store.run(sql, OWNER, JSON.stringify(this.look()), Number.MAX_SAFE_INTEGER);
  }
}

function moved({ seenAt, setBackFrom, leaps }: Timeline, now: number, longestMs: number): Timeline {
  if (now < seenAt - LONGEST_STEP_MS) return { seenAt: now, setBackFrom: seenAt, leaps };
  if (now - seenAt <= longestMs) return { seenAt: now, setBackFrom, leaps };
  const leap =
    setBackFrom !== undefined && setBackFrom <= now
      ? { from: setBackFrom, to: now, wrongUntil: seenAt + LONGEST_STEP_MS }
      : { from: seenAt, to: now };
  return { seenAt: now, leaps: [leap, ...leaps].slice(0, MOST_LEAPS) };
}
