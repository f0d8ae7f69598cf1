import { type Content, type Dialect, markdownDialect } from "../../src/contract/index.ts";

const INVISIBLE = "\u200b";

/** Some of QQ's apps do not know code, and would act on a link or an image in it. */
const withoutLinks = (code: string): string => code.replace(/(?<=\])(?=\(\s*<?\w+:\/\/)/g, INVISIBLE);

export const qqDialect: Dialect = {
  ...markdownDialect,
  code: (code) => markdownDialect.code(withoutLinks(code)),
  codeBlock: (code, language) => markdownDialect.codeBlock(withoutLinks(code), language),
};

/**
 * QQ acts on its tags in plain text too, and has no escape for them, so an invisible space breaks each.
 * "@everyone" is broken at its end, which leaves every beginning of it as a stream has already shown it.
 */
export function disarmed(text: string): string {
  return text.toWellFormed().replace(/(?<=<)(?=qqbot|[@#]|emoji:|faceType)|(?<=@everyon)(?=e)/gi, INVISIBLE);
}

export function markdownOf({ text, format }: Content): string {
  return disarmed(format === "markup" ? text : qqDialect.text(text));
}

/** Addresses that a reader can still make out, and that QQ does not take for links. */
export function defanged(text: string): string {
  return text.replace(/\.(?:(?<=[a-z\d]\.)(?=[a-z]{2})|(?<=:\/\/[\d.]{2,12}))/gi, "。");
}
