import * as z from "zod";
import type { Definition } from "../contract/index.ts";
import type { Finding } from "./findings.ts";
import { bare, isTable, OTHER_NAMES, type Table, tablesIn, tablesOf, type Values } from "./tables.ts";

export interface Findings {
  errors: Finding[];
  warnings: Finding[];
}

/** Respells, in place, what people type as what the schema expects, wherever there is only one thing it can mean. */
export function tidy(document: Values, definitions: readonly Definition[]): Findings {
  const types = definitions.map(({ type }) => type);
  for (const [, channel] of tablesIn(document.channels)) {
    if (typeof channel.type === "string") channel.type = choiceOf(channel.type, types);
  }
  const findings: Findings = { errors: [], warnings: [] };
  for (const table of tablesOf(document, definitions)) {
    rename(table, findings);
    for (const [key, setting] of Object.entries(table.shape)) {
      if (!(key in table.values)) continue;
      if (setting.meta()?.commandLine) splitCommand(table, key, findings);
      table.values[key] = tidyValue(table.values[key], bare(setting));
    }
  }
  return findings;
}

function rename({ path, values, shape }: Table, { errors, warnings }: Findings): void {
  for (const [other, key] of OTHER_NAMES) {
    if (!(other in values) || other in shape || !(key in shape)) continue;
    const at = [...path, other];
    if (key in values) {
      errors.push({ path: at, message: `is another name for ${key}, which is also set`, cure: `Keep only ${key}.` });
    } else {
      values[key] = values[other];
      warnings.push({ path: at, message: `is read as ${key}`, cure: `Rename it to ${key}.` });
    }
    delete values[other];
  }
}

/** No shell runs the command, so one string is split only where a shell would do nothing else to it. */
function splitCommand({ path, values }: Table, key: string, { errors }: Findings): void {
  const line = values[key];
  if (typeof line !== "string") return;
  const needsShell = /["'\\$`|&;<>*(){}]|^\s*\w+=|\S\s+~/.test(line);
  const pathMayHoldSpace = /^\s*[^\s/]*\/\S*\s+[\p{L}\p{N}][^\s/]*\//u.test(line);
  if (needsShell || pathMayHoldSpace) {
    const cure = 'Write it as a list: ["program", "an argument"]. No shell runs it, so variables go under env.';
    errors.push({ path: [...path, key], message: "is one string that could be split in several ways", cure });
  }
  values[key] = trimPasted(line).split(/\s+/);
}

function tidyValue(value: unknown, setting: z.ZodType): unknown {
  if (isTable(value) && setting instanceof z.ZodRecord && setting.valueType instanceof z.ZodString) {
    const asText = (item: unknown): unknown => (/^(number|bigint|boolean)$/.test(typeof item) ? String(item) : item);
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, asText(item)]));
  }
  if (isTable(value)) return value;
  if (setting instanceof z.ZodArray) {
    return (Array.isArray(value) ? value : [value]).map((item) => tidyValue(item, bare(setting.element as z.ZodType)));
  }
  if (setting instanceof z.ZodString && (typeof value === "bigint" || Number.isSafeInteger(value)))
    return String(value);
  if (typeof value !== "string") return value;
  const text = trimPasted(value);
  if (setting instanceof z.ZodEnum) return choiceOf(text, setting.options.map(String));
  if (setting instanceof z.ZodBoolean && /^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  // "1.000" is one in some countries and a thousand in others.
  if (setting instanceof z.ZodNumber && /^\d+(\.\d\d?)?$/.test(text)) return Number(text);
  return text;
}

/** Also removes the invisible marks that come along when text is copied out of a chat or a web page. */
export function trimPasted(text: string): string {
  return /[^\s\p{Cf}](?:.*[^\s\p{Cf}])?/su.exec(text)?.[0] ?? "";
}

function choiceOf(text: string, choices: readonly string[]): string {
  if (choices.includes(trimPasted(text))) return trimPasted(text);
  const fold = (word: string): string => trimPasted(word).toLowerCase().replace(/[_ ]/g, "-");
  const wanted = fold(text);
  // A language may be given without its region, or with one that makes no difference.
  const sameLanguage = (choice: string): boolean =>
    /^[a-z]{2}(-[A-Z]{2})?$/.test(choice) &&
    [choice.slice(0, 2), fold(choice)].includes(wanted.replace(/^en-..$/, "en"));
  const letters = (word: string): string => fold(word).replace(/[.-]/g, "");
  return choices.find((choice) => letters(choice) === letters(text)) ?? choices.find(sameLanguage) ?? text;
}
