import { parse, TomlError } from "smol-toml";
import { type Finding, readsAsName } from "./findings.ts";
import type { Values } from "./tables.ts";

type Advice = [message: string, cure: string];
type Rule = [pattern: RegExp, ...Advice];

const UNQUOTED: Advice = ["has a value without quotes", 'Put text in quotes: key = "value".'];
const UNCLOSED: Advice = ["has a quote that is not closed", 'Close it, or put """ round text of several lines.'];
const STRING_OR_COMMENT = /"(?:[^"\\]|\\.)*"|'[^']*'|#.*/g;

/** Mistakes that show in a line once its well-formed strings and its comment are taken out. */
const BY_LINE: Rule[] = [
  [/[\0\r]/, "has control characters", "Save the file as UTF-8, with LF or CRLF line endings."],
  [/[“”„‘’«»「」]/, "has curly quotes", 'Retype them as straight quotes: "like this".'],
  [/^[^"]*"[^"]*$/, ...UNCLOSED],
  [/[\u3001-\u303f\uff01-\uff5e]/, "has full-width punctuation", 'Retype = , [ ] " and # with an English keyboard.'],
  [
    /(?![ \t])[\p{Zs}\p{Cf}]/u,
    "has a non-breaking, full-width or invisible space",
    "Retype the line with plain spaces.",
  ],
  [/^\s*(;|\/\/)/, "is not a TOML comment", "Begin a comment with #."],
  [/^\s*```/, "is a Markdown code fence", "Remove the line."],
  [/^\s*[\w-]+\s*:/, "has a colon where TOML wants =", 'Write key = "value".'],
  [/=\s*$/, "has no value", "Write one after the =, or remove the line."],
  [/=\s*(True|False|TRUE|FALSE|yes|no|on|off)\s*$/, "is not a TOML boolean", "Write true or false, in lower case."],
  [/=\s*\d+(,\d+)+\s*$/, "has a comma in a number", "Write 1000 or 0.5, and put a list in [brackets]."],
  [/=[\s[]*(?![\s['"{]|(true|false|-?(0|[1-9][\d_]*)(\.\d+)?)\s*([,\]}]|$))[^\]]/, ...UNQUOTED],
];

/** By the parser's own reason. */
const BY_REASON: Rule[] = [
  [/redefine/, "repeats a key or table from above", "Remove one of the two, or give it another name."],
  [/unsafe property/, "uses a reserved name (__proto__ or constructor)", "Choose another name."],
  [/escape/, "has a backslash that starts no escape", "Put the text in 'single quotes', or double each backslash."],
  [/unfinished string|in strings/, ...UNCLOSED],
  [/invalid value|numeric|leading zero/, ...UNQUOTED],
  [/unfinished (array|table)/, "has a bracket that is never closed", "Close it."],
  [/expected comma/, "lacks a comma or a closing bracket, here or just above", 'Write a list like ["a", "b"].'],
  [/nested/, "is nested too deeply", "Flatten it."],
];

const OTHERWISE: Rule = [/^/, "is not valid TOML", 'A line is a [table], a key = "value" or a # comment.'];

/** Nothing that it says comes from the parser's message, whose excerpt of the file could hold a secret. */
export function parseToml(text: string): { document: Values } | { finding: Finding } {
  if (text.trim() === "") {
    const cure = "Save it again, or delete it and run `turnpike` for a new one.";
    return { finding: { path: [], message: "the file is empty", cure } };
  }
  // A prompt must not differ by the editor that saved it.
  const source = text.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
  try {
    return { document: parse(source, { integersAsBigInt: "asNeeded", unsafeKeyBehaviour: "throw", maxDepth: 32 }) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const line = (source.split("\n")[error.line - 1] ?? "").slice(0, 2000);
    const [message, cure] = adviceFor(line, error.message.split("\n")[0] ?? "");
    const key = /^\s*([a-z_]+)\s*= */.exec(line)?.[1];
    const subject = key && readsAsName(key) ? `the line that sets ${key}` : "this line";
    return { finding: { path: [], line: error.line, message: `${subject} ${message}`, cure } };
  }
}

function adviceFor(line: string, reason: string): Advice {
  const outside = line.replace(STRING_OR_COMMENT, (match) => (match.startsWith("#") ? "" : "''"));
  const [, ...advice] =
    BY_LINE.find(([pattern]) => pattern.test(outside)) ??
    BY_REASON.find(([pattern]) => pattern.test(reason)) ??
    OTHERWISE;
  return advice;
}
