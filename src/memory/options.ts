// The `key=value` words that come before a text in a chat.
import type { Door } from "../commands/command.ts";
import { likely } from "../config/suggest.ts";
import { MemoryRefusal, type Rules } from "./fields.ts";

export const SAVING = ["scope", "name", "expires", "pinned", "sensitive"];

const OPTION = /([a-z]+)[=＝](\S+)\s*/giy;
const KEY = /^([a-z_-]{1,20})[=＝]/i;
const SENSITIVE = /(?:sensitive|敏感)\s{0,3}[=＝:：]\s{0,3}(?:yes\b|true\b|是)/i;
const QUOTED = /^["'“‘「].*["'”’」]$/s;

/** Leading words with one of `keys` are options, and the rest is the value of `key`. */
export function options(words: string, keys: string[], key: string): Record<string, string> {
  const found: Record<string, string> = {};
  let end = 0;
  for (const [whole, name = "", value = ""] of words.matchAll(OPTION)) {
    if (!keys.includes(name.toLowerCase())) break;
    found[name.toLowerCase()] = value;
    end += whole.length;
  }
  return { ...found, [key]: words.slice(end) };
}

/** An option that is misplaced or misspelt would be saved as text, and the memory go without it. */
export function refuseStrayOption(given: string | undefined, door: Door, words: Rules["words"]): void {
  const text = given?.trim() ?? "";
  if (QUOTED.test(text)) return;
  const keys = door === "chat" ? text.split(/\s+/).map((word) => KEY.exec(word)?.[1]) : [];
  const [first, last] = [keys.indexOf(undefined), keys.lastIndexOf(undefined)];
  const atEdges = keys.filter((_, index) => index < first || index > last);
  const stray = SENSITIVE.test(text) ? "sensitive" : atEdges.map((key) => likely(key, SAVING)).find(Boolean);
  if (stray) throw new MemoryRefusal("bad-input", words.strayOption(stray));
}
