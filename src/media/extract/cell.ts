import { type CellObject, SSF } from "@e965/xlsx";
import { DAY, SECOND } from "../../runtime/clock.ts";

/** Days from the start of Excel's calendar, or of the one that begins in 1904, to 1970. */
const EPOCH_DAYS = { 1900: 25_569, 1904: 24_107 };
const LAST_DATE = 2_958_465;

/** A cell's value as its author sees it, but never rounded, and with dates in ISO form. */
export function cellText(cell: CellObject, from1904: boolean): string {
  if (cell.t === "z" || cell.v === "" || (cell.v === undefined && cell.t !== "e")) return "";
  if (cell.t === "e") return cell.w ?? "#ERROR";
  if (cell.t === "b") return cell.v ? "TRUE" : "FALSE";
  if (typeof cell.v !== "number") return String(cell.v);
  const shown = cell.w?.trim().replace(/ +/g, " ") ?? "";
  // The built-in East Asian formats come without their pattern, and only the result tells that they are dates.
  const pattern = String(cell.z ?? (/^\d+\/\d+\/\d+/.test(shown) ? "y" : /^\d+:\d/.test(shown) ? "h" : "General"));
  // What is left without literal text, padding, colours, conditions and locales.
  const codes = pattern.replace(/"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]/gi, "");
  const dated = SSF.is_date(pattern) && dateText(cell.v, codes, from1904);
  return dated || numberText(cell.v, shown, pattern, codes);
}

function dateText(days: number, codes: string, from1904: boolean): string | undefined {
  if (Math.abs(days) > LAST_DATE) return undefined;
  const hasDate = /[yd]|mmm/i.test(codes) || !/[hs]|\[m/i.test(codes);
  const unit = /s\.0/i.test(codes) ? 1 : SECOND;
  const ms = Math.round((days * DAY) / unit) * unit;
  if (codes.includes("[") || (!hasDate && days < 2)) return durationText(ms);
  if (days < 0) return undefined;
  // Excel counts a 29 February 1900, which there never was.
  const epoch = from1904 ? EPOCH_DAYS[1904] : EPOCH_DAYS[1900] - (days < 60 ? 1 : 0);
  const [date, time = ""] = new Date(ms - epoch * DAY).toISOString().split(/T|(?:\.000)?Z/);
  return time === "00:00:00" && !/h/i.test(codes) ? date : `${date} ${time}`;
}

function durationText(ms: number): string {
  const time = new Date(Math.abs(ms));
  const hours = Math.floor(time.getTime() / DAY) * 24 + time.getUTCHours();
  const rest = time.toISOString().slice(13, -1).replace(".000", "");
  return `${ms < 0 ? "-" : ""}${String(hours).padStart(2, "0")}${rest}`;
}

/** Excel keeps 15 digits. Any after those are the noise of binary arithmetic, unless the number is whole. */
function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}

function numberText(value: number, shown: string, pattern: string, codes: string): string {
  const percent = codes.includes("%");
  const exact = percent ? `${tidy(value * 100)}%` : String(tidy(value));
  // Rounding, grouping and exponents add nothing to the number. Units and leading zeros do.
  const bare = /^[-(]?(0|[1-9][\d,]*)?(\.\d*)?(E[+-]\d+)?%?\)?$/.test(shown);
  if (bare || pattern === "General") return exact;
  const digits = shown.replaceAll(",", "").match(/\d+(\.\d+)?/g) ?? [];
  const faithful =
    digits.length === 1 &&
    Number(digits[0]) === Math.abs(Number.parseFloat(exact)) &&
    shown.includes("-") === value < 0;
  return faithful ? shown : `${exact} [shown as ${shown}]`;
}
