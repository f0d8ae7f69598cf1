import { fromWallClock, wallClock } from "../runtime/calendar.ts";
import { DAY, MINUTE } from "../runtime/clock.ts";
import { weekdaysOf } from "./weekdays.ts";

/** In milliseconds from Sunday's midnight on the wall clock. It may reach into the next week. */
interface Span {
  start: number;
  length: number;
}

const WEEK = 7 * DAY;
const LONGEST_ENTRY = 100;
const ENTRY = /^(\D*)(\d\d?)(?::([0-5]\d))? ?[-–—~至到] ?(\d\d?)(?::([0-5]\d))?$/;

/** Reads one entry such as `mon-fri 09:00-18:00`. An end before the start is on the next day. */
export function spansOf(entry: string): Span[] | undefined {
  const match = entry.length <= LONGEST_ENTRY && ENTRY.exec(entry.normalize("NFKC").trim().toLowerCase());
  if (!match) return undefined;
  const [, named = "", fromHour = "", fromMinute, toHour = "", toMinute] = match;
  const ms = (hour: string, minute = "0"): number => (Number(hour) * 60 + Number(minute)) * MINUTE;
  const [from, to] = [ms(fromHour, fromMinute), ms(toHour, toMinute)];
  // "9-5" means until the afternoon far more often than until the next morning.
  const unclear = to < from && toHour.length === 1 && Number(fromHour) <= 12;
  if (from >= DAY || to > DAY || from === to || unclear) return undefined;
  const length = to > from ? to - from : to + DAY - from;
  return weekdaysOf(named.trim() || "daily")?.map((day) => ({ start: day * DAY + from, length }));
}

/** When the hours next begin, or undefined if `now` is within them. */
export function nextOpening(hours: string[], timezone: string | undefined, now: number): number | undefined {
  const wall = wallClock(now, timezone);
  const inWeek = wall.getUTCDay() * DAY + (wall.getTime() % DAY);
  const spans = hours.flatMap((entry) => spansOf(entry) ?? []);
  const since = ({ start }: Span): number => (inWeek - start + WEEK) % WEEK;
  if (spans.length === 0 || spans.some((span) => since(span) < span.length)) return undefined;
  const wait = Math.min(...spans.map((span) => WEEK - since(span)));
  const opening = fromWallClock(wall.getTime() + wait, timezone);
  // In the hour that comes twice, its first passing may be behind us.
  return opening > now ? opening : now + wait;
}
