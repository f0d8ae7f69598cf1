import { textOf } from "../inbox/messages.ts";
import { isByAgent } from "../reminders/rows.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import { termsOf, wordsIn } from "./words.ts";

// How models refer to whoever they are talking to.
const THE_PERSON = "user person 用户";
// Enough of a word to know it again with another ending.
const STEM = 4;

/** Whether most of what a text says is missing from the person's own messages in this turn. */
export function isGuess(text: string, { messages, actor }: LinkedTurn): boolean {
  const stem = (word: string): string => (/\d/.test(word) ? word : word.replace(/(?<=..)s$/, "").slice(0, STEM));
  const said = new Set(messages.flatMap(({ event }) => (isByAgent(event) ? [] : wordsIn(textOf(event)))).map(stem));
  const names = new Set(wordsIn(`${THE_PERSON} ${actor.name ?? ""} ${actor.id}`));
  // Of Chinese only the characters count, since rewording changes most pairs.
  const isPair = (word: string): boolean => wordsIn(word).length > 1;
  const claimed = termsOf(text).filter(({ word }) => !names.has(word) && !isPair(word));
  return 2 * claimed.filter(({ word }) => said.has(stem(word))).length <= claimed.length;
}
