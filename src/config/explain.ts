import type { z } from "zod";
import type { Definition } from "../contract/index.ts";
import { type Finding, readsAsName } from "./findings.ts";
import { groups, isList, NAME_RULE, schemas } from "./schema.ts";
import { chooseFrom, header, likely } from "./suggest.ts";
import {
  isTable,
  OTHER_NAMES,
  type Path,
  type Shape,
  sectionShapes,
  tablesOf,
  type Values,
  valueAt,
} from "./tables.ts";

type Issue = z.core.$ZodIssue;
type Advice = Pick<Finding, "message" | "cure">;

const NAMED_GROUPS = Object.keys(groups).filter((group) => !isList(group));

const KINDS: Record<string, [kind: string, cure: string]> = {
  string: ["text", 'Put it in quotes: "like this".'],
  number: ["a number", "Write digits only, with no unit."],
  int: ["a whole number", "Write digits only, with no unit."],
  boolean: ["true or false", "Write one of the two, without quotes."],
  array: ["a list", 'Write it like ["a", "b"].'],
};

/** Says zod's issues in the operator's words, without repeating any value. */
export function* explain(
  issues: readonly Issue[],
  document: Values,
  definitions: readonly Definition[],
): Generator<Finding> {
  const shapes = new Map<unknown, Shape>(tablesOf(document, definitions).map(({ values, shape }) => [values, shape]));
  for (const issue of issues) {
    const path = issue.path as Path;
    const value = valueAt(document, path);
    if (issue.code !== "unrecognized_keys") {
      const unnamed = issue.code === "invalid_key" && path.length > 2 && !readsAsName(String(path.at(-1)));
      yield unnamed
        ? { path, unnamed, ...adviceFor(issue, path, value), message: "has a name that is not usable" }
        : { path, ...adviceFor(issue, path, value) };
      continue;
    }
    const known =
      path.length === 0
        ? [...Object.keys(schemas.sections.shape), ...Object.keys(groups)]
        : Object.keys(shapes.get(value) ?? {});
    for (const key of issue.keys) {
      const opensTable = isTable(valueAt(value, [key]));
      const cure = cureForUnknown(key, known, opensTable, definitions);
      yield readsAsName(key)
        ? { path: [...path, key], message: opensTable ? "is not a known table" : "is not a known key here", cure }
        : { path: [...path, key], unnamed: true, message: "has a key that is not known", cure };
    }
  }
}

function cureForUnknown(key: string, known: string[], opensTable: boolean, definitions: readonly Definition[]): string {
  if (key === "args" && known.includes("command")) return 'Put them in the command: ["program", "argument"].';
  const homes = opensTable ? [] : homesOf(OTHER_NAMES.get(key) ?? key, definitions);
  const guess = likely(key, [
    ...known,
    ...OTHER_NAMES.keys().filter((other) => known.includes(OTHER_NAMES.get(other) ?? "")),
  ]);
  const meant = guess && (OTHER_NAMES.get(guess) ?? guess);
  if (homes.length > 0) return `Move it under ${homes.join(" or ")}.`;
  if (meant) return `Did you mean ${meant}?`;
  return known.length > 0 ? `Remove it, or use one of: ${known.join(", ")}.` : "Remove it.";
}

function homesOf(key: string, definitions: readonly Definition[]): string[] {
  const homes: [string, object][] = [
    ...sectionShapes().map(([name, shape]): [string, object] => [header(name), shape]),
    ...Object.entries(groups).map(([group, { shape }]): [string, object] => [header(group, "NAME"), shape]),
    [header("channels", "NAME"), { type: true }],
    ...definitions.map(({ type, settings }): [string, object] => [`a channel of type "${type}"`, settings.shape]),
  ];
  return homes.filter(([, shape]) => Object.hasOwn(shape, key)).map(([home]) => home);
}

function adviceFor(issue: Issue, path: Path, value: unknown): Advice {
  const choices = choicesOf(issue);
  if (value === undefined) {
    return { message: "is missing", cure: choices ? chooseFrom(value, choices) : `Add a line: ${path.at(-1)} = "..."` };
  }
  switch (issue.code) {
    case "invalid_type":
      return adviceForType(issue.expected, path, value);
    case "invalid_key":
      return {
        message: "is not a usable name",
        cure: path.length > 2 ? 'Use ASCII letters, digits, "_" and "-", and begin with a letter.' : NAME_RULE,
      };
    case "too_small":
      if (issue.origin === "string" && issue.minimum === 1)
        return { message: "is empty", cure: "Fill it in or remove it." };
      return {
        message: `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unitOf(issue.origin)}`,
      };
    case "too_big":
      return {
        message: `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}${unitOf(issue.origin)}`,
      };
    case "invalid_format":
      return { message: "prefix" in issue ? `must begin with "${issue.prefix}"` : "does not have the expected form" };
    case "custom": {
      const { cure, choices } = (issue.params ?? {}) as { cure?: string; choices?: string[] };
      return { message: issue.message, cure: choices ? chooseFrom(value, choices, cure) : cure };
    }
    default:
      if (choices) return { message: "is not one of the choices", cure: chooseFrom(value, choices) };
      return {
        message: "holds a kind of value that it cannot take",
        cure: "Put dates and very large numbers in quotes.",
      };
  }
}

function choicesOf(issue: Issue): string[] | undefined {
  if (issue.code === "invalid_value") return issue.values.map(String);
  return "options" in issue && Array.isArray(issue.options) ? issue.options.map(String) : undefined;
}

function unitOf(origin: string): string {
  return { string: " characters long", array: " items long" }[origin] ?? "";
}

function adviceForType(expected: string, path: Path, value: unknown): Advice {
  const [group = "", name] = path.map(String);
  if (isList(group) && path.length <= 2) {
    return { message: "must be a list of tables", cure: `Begin each with ${header(group)}, in double brackets.` };
  }
  const kind = KINDS[expected];
  if (kind) {
    const tooLarge = typeof value === "bigint" || value === Infinity;
    return tooLarge ? { message: "is too large" } : { message: `must be ${kind[0]}`, cure: kind[1] };
  }
  if (path.length > 2)
    return { message: "must be a table", cure: "Write it like { key = 1 }, without quotes round it." };
  const doubleBrackets = Array.isArray(value) && value.some(isTable);
  const wanted = NAMED_GROUPS.includes(group) ? header(group, (doubleBrackets && name) || "NAME") : header(group);
  return { message: "must be a table", cure: `Put its keys under a line like ${wanted}, in single brackets.` };
}
