import { InvalidArgumentError } from "commander";

/** Draws that the seed fixes. */
export function seeded(seed) {
  let draws = 0;
  const below = (limit) => Number(Bun.hash(`${seed} ${draws++}`) % BigInt(limit));
  return { below, pick: (choices) => choices[below(choices.length)] };
}

/** Parses a seed or a count on the command line. */
export function wholeNumber(text) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(text);
}
