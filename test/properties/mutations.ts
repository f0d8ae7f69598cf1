import * as fc from "fast-check";

const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], []);
const ODD_VALUES = [
  ...[null, true, 0, -1, 0.5, 1e21, 1e308, [], [null], [[]], {}, { toString: 1 }, nested(200)],
  ...["", " ", "0", "null", "{", "[]", "{}", "__proto__", "constructor", "\0", "\ud83d", "%", "😀".repeat(500)],
];

function parsed(text) {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Every way to change `value` in one place, also inside JSON that is held as a string. Each takes the change. */
function places(value) {
  const here = (change) => change(value);
  const inner = typeof value === "string" && parsed(value);
  if (inner) return [here, ...places(inner).map((place) => (change) => JSON.stringify(place(change)))];
  if (!value || typeof value !== "object") return [here];
  const withChild = (key, child) =>
    Array.isArray(value) ? value.with(Number(key), child) : { ...value, [key]: child };
  const below = Object.entries(value).flatMap(([key, child]) =>
    places(child).map((place) => (change) => withChild(key, place(change))),
  );
  return [here, ...below];
}

const CHANGES = [
  () => undefined,
  (value) => [value, value],
  (value) => JSON.stringify(value),
  (value) => (typeof value === "string" ? value.slice(0, value.length >> 1) : value),
  ...ODD_VALUES.map((odd) => () => odd),
];

/** One of `samples`, changed in one to three places, as it would come off the wire. */
export function mutated(samples) {
  const mutation = fc.noBias(fc.tuple(fc.nat(), fc.nat(CHANGES.length - 1)));
  const apply = (value, [place, change]) => {
    const all = places(value);
    return JSON.parse(JSON.stringify(all[place % all.length](CHANGES[change]) ?? null));
  };
  return fc
    .tuple(fc.noBias(fc.constantFrom(...samples)), fc.array(mutation, { minLength: 1, maxLength: 3 }))
    .map(([sample, mutations]) => mutations.reduce(apply, sample));
}

/** `PROPERTY_RUNS=50` searches fifty times as long. */
export const runs = (count) => ({ seed: 9, numRuns: count * Number(process.env.PROPERTY_RUNS ?? 1) });
