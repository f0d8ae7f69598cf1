const NAMES = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const SETS: [RegExp, string][] = [
  [/^(daily|every ?day|每天)$/, "sun-sat"],
  [/^(weekdays?|workdays?|工作日)$/, "mon-fri"],
  [/^(weekends?|周末)$/, "sat-sun"],
];

/** From 0 for Sunday, or -1. Takes lower-case English, cut to three letters or more, and Chinese. */
export function weekdayOf(name: string): number {
  const chinese = /^(?:周|星期|礼拜)?([日天一二三四五六])$/.exec(name)?.[1];
  if (chinese) return Math.max(0, "日一二三四五六".indexOf(chinese));
  return name.length < 3 ? -1 : NAMES.findIndex((day) => `${day}s`.startsWith(name));
}

/** Reads lists and ranges, such as `mon-wed,sat` and `周一至周五`. */
export function weekdaysOf(text: string): number[] | undefined {
  const days = new Set<number>();
  for (const item of text.split(/ ?[,、和] ?(?:and )?| and /)) {
    const range = SETS.find(([pattern]) => pattern.test(item))?.[1] ?? item;
    const [first = -1, last = first, ...more] = range.split(/ ?[-–~至到] ?| to /).map(weekdayOf);
    if (first < 0 || last < 0 || more.length > 0) return undefined;
    for (let step = 0; step <= (last - first + 7) % 7; step++) days.add((first + step) % 7);
  }
  return [...days].sort();
}
