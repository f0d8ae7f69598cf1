import { en, type Words } from "./en.ts";
import { zhCN } from "./zh-CN.ts";

export const languages = [en, zhCN];

const baseOf = (tag: string): string | undefined => tag.toLowerCase().split("-")[0];

/** The first of the wanted languages that there are words for. */
export function pickLanguage(wanted: readonly string[]): Words {
  return wanted.flatMap((tag) => languages.filter(({ locale }) => baseOf(locale) === baseOf(tag)))[0] ?? en;
}
