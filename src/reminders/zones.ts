import { accountsOf } from "../people/accounts.ts";
import { zoneNamed } from "../runtime/calendar.ts";
import type { Store } from "../store/store.ts";
import { fold } from "./phrases.ts";

const LONGEST_NAME = 64;
const CHINA = /^(beijing|china|(北京|上海|中国)(时间)?|东八区)$/;

/** Takes an IANA name, its city alone, or an offset. */
export function readZone(words: string): string | undefined {
  if (words.length > LONGEST_NAME) return undefined;
  const name = fold(words).trim().replace(/ +/g, "_");
  if (CHINA.test(name)) return "Asia/Shanghai";
  const [, sign, hours, minutes = "00"] = /^(?:utc|gmt)?_?([+-])(\d\d?)(?::?(\d\d))?$/.exec(name) ?? [];
  if (hours) return Number(hours) > 14 ? undefined : zoneNamed(`${sign}${hours.padStart(2, "0")}:${minutes}`);
  // The database has "EST", but as a zone without summer time, which is not what people mean.
  if (name.includes("/") || name === "utc" || name === "gmt") return zoneNamed(name);
  return Intl.supportedValuesOf("timeZone").find((zone) => zone.toLowerCase().endsWith(`/${name}`));
}

/** It replaces what the person has set from their other accounts. Call inside a write. */
export function setZone(store: Store, account: number, timezone: string | null): void {
  for (const { id } of accountsOf(store, account))
    store.run("UPDATE accounts SET timezone = ? WHERE id = ?", id === account ? timezone : null, id);
}
