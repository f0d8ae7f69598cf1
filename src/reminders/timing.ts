import { Cron } from "croner";
import { en } from "../notices/times.ts";
import { fromWallClock, wallClock } from "../runtime/calendar.ts";
import { DAY, HOUR, MINUTE } from "../runtime/clock.ts";
import {
  type ClockTime,
  type Day,
  fold,
  type Half,
  limitsRepeat,
  type Phrase,
  readPhrase,
  type TimeFault,
} from "./phrases.ts";

/** It repeats if it has `cron` or `everyMs`. */
export interface Timing {
  dueAt: number;
  timezone: string;
  cron: string | null;
  everyMs: number | null;
}

/** A timing may lie in the past. */
export type Reading = Timing | { fault: TimeFault };

const LONGEST_TIME = 100;
const FURTHEST_MS = 3653 * DAY;
const LAST_DOUBTFUL_HOUR = 6;

/** Reads words that are all about a time. */
export function readTime(words: string, timezone: string, now: number): Reading {
  const phrase = wholePhrase(words);
  return phrase ? resolve(phrase, timezone, now) : { fault: "unclear" };
}

function wholePhrase(words: string): Phrase | undefined {
  if (words.length > LONGEST_TIME) return undefined;
  const text = fold(words).trim().replace(/ +/g, " ");
  const { phrase, length } = readPhrase(text);
  return length > 0 && (phrase.fault || /^[.!。]?$/.test(text.slice(length))) ? phrase : undefined;
}

/** Parts a request into its time, which stands at the start or the end, and its text, which stays as it was typed. */
export function splitRequest(request: string): { when: string; text: string } {
  const words = request.replace(/^\s*(?:me\s+|请?提醒我\s*)?/i, "");
  const tidy = (text: string): string => text.replace(/^[\s,，:：]*(?:to\s+|[提叫]醒?我\s*)?/i, "").trim();
  const { phrase, length } = readPhrase(fold(words.slice(0, LONGEST_TIME)));
  // What is wrong may lie in the words after the time, which then stay with it.
  if (length > 0)
    return { when: words.slice(0, phrase.fault ? LONGEST_TIME : length), text: tidy(words.slice(length)) };
  for (let start = Math.max(1, words.length - LONGEST_TIME); start < words.length; start++) {
    if (/[\s,，]/.test(words.charAt(start - 1)) && wholePhrase(words.slice(start)))
      return { when: words.slice(start).trim(), text: tidy(words.slice(0, start)) };
  }
  return { when: "", text: words };
}

/** Whether splitting a request has left a repeat's end among its text, where it would be ignored. */
export function hasStrayBound({ cron, everyMs }: Timing, text: string): boolean {
  const folded = fold(text);
  if (cron !== null || everyMs !== null) return limitsRepeat(folded);
  return /\b(?:every|daily|hourly)\b.* (?:until|till?|through|starting|from)$/.test(folded);
}

/** What is wrong with a schedule's `when`, which must mean the same whenever the config is read. */
export function faultOfSchedule(when: string): string | undefined {
  const { day, cron, everyMs } = wholePhrase(when) ?? {};
  const year = day && "year" in day ? day.year : undefined;
  const reading = readTime(when, "UTC", Date.UTC(year ?? 2000, 0));
  if ("fault" in reading) {
    const general = reading.fault === "unclear" || reading.fault === "named-zone";
    if (!general) return en.reminders.badTime[reading.fault];
  } else if (everyMs !== undefined && everyMs < MINUTE) return "It may repeat once a minute at most.";
  else if (cron || everyMs || year || (day && "repeats" in day)) return undefined;
  return 'Write a repeat or a whole date: "every day 09:00", "0 9 * * 1-5", "2027-03-01 09:00".';
}

/** The first time after both `now` and the last, so that nothing comes twice and nothing is caught up. */
export function nextTime({ dueAt, timezone, cron, everyMs }: Timing, now: number): number | undefined {
  const after = Math.max(now, dueAt);
  if (everyMs !== null) return dueAt + (Math.floor((after - dueAt) / everyMs) + 1) * everyMs;
  // Without a function to run, it sets no timer.
  return cron === null ? undefined : new Cron(cron, { timezone }).nextRun(new Date(after))?.getTime();
}

/** Whether any two runs are closer than `ms`. */
export function repeatsWithin({ dueAt, cron, everyMs }: Timing, ms: number): boolean {
  if (cron === null) return everyMs !== null && everyMs < ms;
  // Enough to pass through two full hours, or through every hour of two days.
  const runs = new Cron(cron, { utcOffset: 0 }).nextRuns(121, new Date(dueAt)).map(Number);
  return runs.some((run, index) => run - (runs[index - 1] ?? Number.NEGATIVE_INFINITY) < ms);
}

function resolve(phrase: Phrase, timezone: string, now: number): Reading {
  const { fault, cron, everyMs, afterMs, clock, half } = phrase;
  const at = (dueAt: number): Reading =>
    dueAt - now > FURTHEST_MS ? { fault: "too-far" } : { dueAt, timezone, cron: null, everyMs: everyMs ?? null };
  if (fault) return { fault };
  if (cron) return byCron(cron, timezone, now);
  if (everyMs !== undefined)
    return everyMs === 0 || Object.keys(phrase).length > 1 ? { fault: "odd-repeat" } : at(now + everyMs);
  if (afterMs !== undefined && (phrase.day || afterMs > FURTHEST_MS))
    return { fault: phrase.day ? "unclear" : "too-far" };
  if (afterMs !== undefined && !clock && !half) return at(now + afterMs);
  if (afterMs !== undefined && afterMs % DAY !== 0) return { fault: "unclear" };
  if (!clock && half !== "midday") return { fault: "no-clock" };

  const time = timeOfDay(clock ?? { hour: 12, minute: 0, form: "exact" }, half);
  if (typeof time === "string") return { fault: time };
  const day = afterMs === undefined ? phrase.day : { inDays: afterMs / DAY };
  if (day && "repeats" in day) {
    // A night's end belongs to the next day, which a pattern can say only if it has every day.
    if (time >= DAY && day.repeats !== "* * *") return { fault: "odd-repeat" };
    return byCron(`${(time % HOUR) / MINUTE} ${Math.floor(time / HOUR) % 24} ${day.repeats}`, timezone, now);
  }

  const today = Math.floor(wallClock(now, timezone).getTime() / DAY) * DAY;
  const on = (date: number): number =>
    clock?.offsetMs === undefined ? fromWallClock(date + time, timezone) : date + time - clock.offsetMs;
  const mayBeEvening = !day && !half && clock?.form === "hour" && clock.hour < 12 && clock.hour > 0;
  if (mayBeEvening && on(today) <= now && on(today + 12 * HOUR) > now) return { fault: "which-half" };
  const dates = datesOf(day, today);
  const date = dates.find((each) => on(each) > now) ?? dates.at(-1);
  return date === undefined ? { fault: "no-such-date" } : at(on(date));
}

function byCron(cron: string, timezone: string, now: number): Reading {
  const timing = { dueAt: now, timezone, cron, everyMs: null };
  try {
    const dueAt = nextTime(timing, now);
    return dueAt === undefined ? { fault: "never" } : { ...timing, dueAt };
  } catch {
    return { fault: "bad-cron" };
  }
}

/** Milliseconds from midnight. "Tonight at 1" is more than a day's. */
function timeOfDay({ hour, minute, form }: ClockTime, half: Half | undefined): number | TimeFault {
  if (minute > 59 || hour * 60 + minute > 24 * 60) return "no-such-clock";
  if (!half && form !== "exact" && hour >= 1 && hour <= LAST_DOUBTFUL_HOUR) return "which-half";
  if (hour > 12 && (half === "morning" || half === "small-hours")) return "no-such-clock";
  const shifts: Record<Half, number> = {
    "small-hours": hour === 12 ? -12 : 0,
    morning: 0,
    midday: hour < 4 ? 12 : 0,
    afternoon: hour < 12 ? 12 : 0,
    night: hour < 5 ? 24 : hour <= 12 ? 12 : 0,
  };
  return (hour + (half ? shifts[half] : 0)) * HOUR + minute * MINUTE;
}

/** The wall-clock midnights that the words may mean, earliest first. */
function datesOf(day: Exclude<Day, { repeats: string }> | undefined, today: number): number[] {
  if (!day) return [today - DAY, today, today + DAY];
  if ("inDays" in day) return [today + day.inDays * DAY];
  const now = new Date(today);
  if ("weekday" in day) {
    const fromMonday = (weekday: number): number => (weekday + 6) % 7;
    const thisWeek = today + (fromMonday(day.weekday) - fromMonday(now.getUTCDay())) * DAY;
    return (day.week === undefined ? [0, 1] : [day.week]).map((weeks) => thisWeek + weeks * 7 * DAY);
  }
  if (day.month !== undefined && (day.month < 1 || day.month > 12)) return [];
  const [year, month] = [day.year ?? now.getUTCFullYear(), day.month === undefined ? now.getUTCMonth() : day.month - 1];
  // Far enough to find the next 29 February.
  const dates = (day.year === undefined ? [0, 1, 2, 3, 4] : [0])
    .map((step) => Date.UTC(year, month + step * (day.month === undefined ? 1 : 12), day.day))
    .filter((date) => new Date(date).getUTCDate() === day.day);
  // Today's date with a time that has passed is a slip, and does not mean next year.
  return dates.includes(today) ? [today] : dates;
}
