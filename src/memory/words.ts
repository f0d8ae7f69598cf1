// Scripts that put no space between words, or join endings to them.
const UNSPACED = String.raw`\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}ー`;
/** Made on first use, since that reads Unicode's tables into memory. */
let runPattern: RegExp | undefined;
const FILLERS = new Set(
  (
    "a about am an and are as at be been but by can could d did do does for from had has have he her him his how i if " +
    "in is it its ll m me my of on or our please re s she should so t than that the their them then there they this " +
    "to us ve was we were what when where which who why will with would you your"
  ).split(" "),
);
const FILLER_CHARACTERS = new Set("的了是我你您他她它们吗呢吧啊呀么什哪这那在有和与就也都很把被请个");
const LONGEST_QUERY = 2000;
const MOST_TERMS = 24;

/** Something to look for. */
export interface Term {
  word: string;
  /** It is likely to be less than a word, or to span two, so finding it says little. */
  weak: boolean;
}

/** Without case, accents and differences of width. */
function runsOf(text: string): RegExpExecArray[] {
  runPattern ??= new RegExp(`([${UNSPACED}]+)|[[\\p{L}\\p{N}]--[${UNSPACED}]]+`, "gv");
  const unaccented = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return [...unaccented.normalize("NFC").replace(/\p{M}/gu, "").toLowerCase().matchAll(runPattern)];
}

/** Each character, and each pair of neighbours: most Chinese words are one or the other, and no dictionary is needed. */
function piecesOf(run: string): string[] {
  return [...run].flatMap((character, index, all) => (index > 0 ? [all[index - 1] + character, character] : character));
}

/** All that a text can be found by. */
export function wordsIn(text: string): string[] {
  return runsOf(text).flatMap(([run, unspaced]) => (unspaced ? piecesOf(run) : run));
}

/** The words of a text that say what it is about, each once, the strong ones first. */
export function termsOf(text: string): Term[] {
  const terms = runsOf(text.slice(0, LONGEST_QUERY)).flatMap(([run, unspaced]): Term[] => {
    if (!unspaced) return FILLERS.has(run) ? [] : [{ word: run, weak: false }];
    return piecesOf(run).flatMap((word) => {
      const characters = [...word];
      const meant = characters.filter((character) => !FILLER_CHARACTERS.has(character)).length;
      return meant === 0 ? [] : { word, weak: meant === 1 && word !== run };
    });
  });
  const once = new Map<string, Term>();
  for (const term of terms.sort((a, b) => Number(a.weak) - Number(b.weak))) {
    if (!once.has(term.word)) once.set(term.word, term);
  }
  return [...once.values()];
}

/** What a search looks for. A query of nothing but fillers is taken as it is. */
export function queryTerms(query: string): Term[] {
  const terms = termsOf(query);
  const fillers = (): Term[] =>
    [...new Set(wordsIn(query.slice(0, LONGEST_QUERY)))].map((word) => ({ word, weak: true }));
  return (terms.length > 0 ? terms : fillers()).slice(0, MOST_TERMS);
}

/** Text for an FTS5 column with the tokenizer `porter unicode61`, which would take a run of Chinese for one word. */
export function indexable(text: string): string {
  return wordsIn(text).join(" ");
}

/** A MATCH expression for such a column, in which nothing that was typed is syntax. Undefined if there is no word. */
export function matchOf(query: string): string | undefined {
  const words = queryTerms(query).map(({ word }) => `"${word}"`);
  return words.join(" OR ") || undefined;
}
