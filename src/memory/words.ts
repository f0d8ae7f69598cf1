const IDEOGRAPH = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/gu;

/** Text for an FTS5 column with the tokenizer `porter unicode61`, which would take a run of Chinese for one word. */
export function indexable(text: string): string {
  return text.normalize("NFKC").replace(IDEOGRAPH, " $& ");
}

/** A MATCH expression for such a column, in which nothing that was typed is syntax. Undefined if there is no word. */
export function matchOf(query: string): string | undefined {
  const words = indexable(query).match(/[\p{L}\p{N}]+/gu);
  return words?.map((word) => `"${word}"`).join(" OR ");
}
