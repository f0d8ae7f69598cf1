const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** The host's zone if none is given. Asking `Date` for that saves the megabyte that `Temporal` loads. */
function offsetMinutes(moment: number, timezone: string | undefined): number {
  if (timezone === undefined) return -new Date(moment).getTimezoneOffset();
  return Temporal.Instant.fromEpochMilliseconds(moment).toZonedDateTimeISO(timezone).offsetNanoseconds / 60e9;
}

/** A date whose UTC fields read as the local ones. */
export function wallClock(moment: number, timezone: string | undefined): Date {
  return new Date(moment + offsetMinutes(moment, timezone) * 60_000);
}

/** The reverse of `wallClock`. A time that the clocks skip moves on by as much, and of one that comes twice it is the first. */
export function fromWallClock(wall: number, timezone: string | undefined): number {
  const local = Temporal.PlainDateTime.from(new Date(wall).toISOString().slice(0, -1));
  return local.toZonedDateTime(timezone ?? hostZone()).epochMilliseconds;
}

export function hostZone(): string {
  return Temporal.Now.timeZoneId();
}

/** The zone's name as it is properly spelt, if there is such a zone. */
export function zoneNamed(name: string): string | undefined {
  try {
    const { timeZoneId } = Temporal.Now.zonedDateTimeISO(name);
    return timeZoneId.toLowerCase() === name.toLowerCase() ? timeZoneId : undefined;
  } catch {
    return undefined;
  }
}

/** Such as `Mon 2027-01-04 09:00 (Asia/Shanghai)`. */
export function zonedMinute(moment: number, timezone: string | undefined): string {
  return `${localMinute(moment, timezone).replace(/ \S+$/, "")} (${timezone ?? hostZone()})`;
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
