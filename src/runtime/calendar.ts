const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** The host's zone if none is given. Asking `Date` for that saves the megabyte that `Temporal` loads. */
function offsetMinutes(moment: number, timezone: string | undefined): number {
  if (timezone === undefined) return -new Date(moment).getTimezoneOffset();
  return Temporal.Instant.fromEpochMilliseconds(moment).toZonedDateTimeISO(timezone).offsetNanoseconds / 60e9;
}

/** A date whose UTC fields read as the local ones. */
function wallClock(moment: number, timezone: string | undefined): Date {
  return new Date(moment + offsetMinutes(moment, timezone) * 60_000);
}

/** Such as `2027-01-04 09:00:00`. */
export function localSecond(moment: number, timezone?: string): string {
  return wallClock(moment, timezone).toISOString().slice(0, 19).replace("T", " ");
}

/** Such as `Mon 2027-01-04 09:00 +08:00`. */
export function localMinute(moment: number, timezone: string | undefined): string {
  const offset = offsetMinutes(moment, timezone);
  const zone = `${offset < 0 ? "-" : "+"}${new Date(Math.abs(offset) * 60_000).toISOString().slice(11, 16)}`;
  return `${WEEKDAYS[wallClock(moment, timezone).getUTCDay()]} ${localSecond(moment, timezone).slice(0, 16)} ${zone}`;
}

export function localDay(moment: number, timezone: string | undefined): string {
  return localSecond(moment, timezone).slice(0, 10);
}
