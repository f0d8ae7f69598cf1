// Checks the values that people and models give.
import type { Notices } from "../notices/index.ts";
import { DAY, HOUR, MINUTE } from "../runtime/clock.ts";
import { OperatorError } from "../runtime/errors.ts";
import { type Content, SCOPES, type Scope } from "./memory.ts";

/** Nothing was changed, and the message says why, in the chat's language. */
export class MemoryRefusal extends OperatorError {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** A memory's content as it was given. Whatever is absent stays as it is. */
export interface Fields {
  text?: string;
  name?: string;
  pinned?: boolean | string;
  sensitive?: boolean | string;
  expires?: string;
}

export interface Rules {
  words: Notices["memory"];
  maxBytes: number;
  now: number;
  timezone: string | undefined;
}

const NAME = /^(?!\d+$)[\p{L}\p{N}][\p{L}\p{M}\p{N}_.-]{0,63}$/u;
const UNITS: Record<string, number> = { m: MINUTE, h: HOUR, d: DAY, w: 7 * DAY };
const FURTHEST_MS = 100 * 366 * DAY;

export function scopeFrom(given: string, words: Rules["words"]): Scope {
  const scope = SCOPES.find((one) => one === given.toLowerCase());
  if (!scope) throw new MemoryRefusal("bad-scope", words.badScope(SCOPES));
  return scope;
}

export function idFrom(given: string | number, words: Rules["words"]): number {
  const digits = /^#?([1-9]\d{0,14})$/.exec(String(given).normalize("NFKC").trim())?.[1];
  if (!digits) throw new MemoryRefusal("bad-id", words.badId);
  return Number(digits);
}

export function nameFrom(given: string, words: Rules["words"]): string {
  if (!NAME.test(given)) throw new MemoryRefusal("bad-name", words.badName);
  return given;
}

function flagFrom(key: string, given: boolean | string, words: Rules["words"]): boolean {
  if (/^(true|yes|是)$/i.test(String(given))) return true;
  if (/^(false|no|否)$/i.test(String(given))) return false;
  throw new MemoryRefusal("bad-input", words.badFlag(key));
}

function textFrom(given: string, { words, maxBytes }: Rules): string {
  const text = given.trim().toWellFormed().replaceAll("\0", "");
  if (!text) throw new MemoryRefusal("bad-input", words.noText);
  if (Buffer.byteLength(text) > maxBytes) throw new MemoryRefusal("too-long", words.tooLong(maxBytes));
  return text;
}

function momentOf(given: string, { now, timezone = Temporal.Now.timeZoneId() }: Rules): number | undefined {
  const [, amount, unit = ""] = /^(\d{1,9}) ?([mhdw])$/.exec(given) ?? [];
  if (amount) return now + Number(amount) * (UNITS[unit] ?? 0);
  if (!/^\d{4}-\d\d-\d\d/.test(given)) return undefined;
  try {
    if (/:\d\d(\.\d+)?(Z|[+-]\d\d:?\d\d)$/i.test(given)) return Temporal.Instant.from(given).epochMilliseconds;
    return Temporal.PlainDateTime.from(given).toZonedDateTime(timezone).epochMilliseconds;
  } catch {
    return undefined;
  }
}

function expiryFrom(given: string, rules: Rules): number | null {
  if (given === "never") return null;
  const moment = momentOf(given.trim(), rules);
  if (moment === undefined || moment > rules.now + FURTHEST_MS)
    throw new MemoryRefusal("bad-time", rules.words.badTime);
  if (moment <= rules.now) throw new MemoryRefusal("bad-time", rules.words.pastTime);
  return moment;
}

export function contentFrom(
  { text, name, pinned, sensitive, expires }: Fields,
  rules: Rules,
  former?: Content,
): Content {
  const { words } = rules;
  return {
    text: text === undefined && former ? former.text : textFrom(text ?? "", rules),
    name: name === undefined ? (former?.name ?? null) : nameFrom(name, words),
    pinned: flagFrom("pinned", pinned ?? former?.pinned ?? false, words),
    sensitive: flagFrom("sensitive", sensitive ?? former?.sensitive ?? false, words),
    expiresAt: expires === undefined ? (former?.expiresAt ?? null) : expiryFrom(expires, rules),
  };
}
