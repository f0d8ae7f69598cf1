import { parse, stringify } from "smol-toml";
import { isTable, type Path, type Values } from "./tables.ts";

const LONG_STRING = /^("""|''')(\r?\n)?(.*)\1$/s;
const LITERAL_LINE = /[^\n]*\n|[^\n]+/g;
/** A backslash at the end of a line joins it to the next. */
const BASIC_LINE = /(?:\\\s+|\\.|[^\\\n])*\n|.+/gs;

export function spellKey(path: Path): string {
  return path
    .filter((step) => typeof step === "string")
    .map((key) => (/^[\w-]+$/.test(key) ? key : quoted(key)))
    .join(".");
}

export function spellPair(key: Path, value: unknown, newLine: string): string {
  return `${spellKey(key)} = ${spell(value, newLine)}`;
}

export function spellPairs(table: Values, newLine: string): string[] {
  return Object.entries(table).flatMap(([key, value]) => (value === undefined ? [] : spellPair([key], value, newLine)));
}

/** A value as TOML. A string keeps the kind of quotes that `old` has, if they can hold it. */
export function spell(value: unknown, newLine: string, old = ""): string {
  if (Array.isArray(value)) return `[${value.map((item) => spell(item, newLine)).join(", ")}]`;
  if (isTable(value)) return `{${spellPairs(value, newLine).join(", ")}}`;
  if (typeof value !== "string") return stringify({ value }).slice("value = ".length).trim();
  if (value.includes("\n") || LONG_STRING.test(old)) return longString(value, newLine, old);
  return old.startsWith("'") && !value.includes("'") && needsNoEscape(value) ? `'${value}'` : quoted(value);
}

function quoted(text: string): string {
  return JSON.stringify(text).replaceAll("\x7f", "\\u007f");
}

function needsNoEscape(text: string): boolean {
  return !/(?![\t\n])[\p{Cc}\p{Cs}]/u.test(text);
}

/** Lines that `old` has too are copied from it, with their escapes and their wrapping. */
function longString(value: string, newLine: string, old: string): string {
  const [, oldQuotes, opening = "", body = ""] = LONG_STRING.exec(old) ?? [];
  const isLiteral = oldQuotes === "'''" && !value.includes("'''") && needsNoEscape(value);
  const quotes = isLiteral ? "'''" : '"""';
  const oldLines = (quotes === oldQuotes ? (body.match(isLiteral ? LITERAL_LINE : BASIC_LINE) ?? []) : []).map(
    (written) => ({ written, says: String(parse(`v = ${quotes}\n${written.replaceAll("\r\n", "\n")}${quotes}`).v) }),
  );
  const unused = Map.groupBy(oldLines, ({ says }) => lineAt(says, 0));

  // The parser drops a line break that follows the opening quotes.
  let text = opening || (oldQuotes && !value.startsWith("\n") ? "" : newLine);
  for (let at = 0; at < value.length;) {
    const line = lineAt(value, at);
    const alike = unused.get(line) ?? [];
    const index = alike.findIndex(({ written, says }) =>
      written.endsWith("\n") && says.endsWith("\n") ? value.startsWith(says, at) : value.slice(at) === says,
    );
    const [kept] = index < 0 ? [] : alike.splice(index, 1);
    text += kept?.written ?? (isLiteral ? line : escaped(line)).replace("\n", newLine);
    at += (kept?.says ?? line).length;
  }
  return quotes + text + quotes;
}

function lineAt(text: string, start: number): string {
  return text.slice(start, text.indexOf("\n", start) + 1 || undefined);
}

function escaped(line: string): string {
  return line.replace(/\\|"(?=""|$)|(?![\t\n])[\p{Cc}\p{Cs}]/gu, (character) => quoted(character).slice(1, -1));
}
