import { type SecretRule, secretRule } from "../contract/index.ts";
import type { ConfigFile } from "./config.ts";
import { readsAsName } from "./findings.ts";
import { type Path, tablesOf } from "./tables.ts";

export interface Reference {
  source: "env" | "file" | "secret";
  target: string;
}

/** A setting that takes a secret, as the file has it. */
export interface SecretSetting {
  /** Such as `models.local`, `transcription` or `mcp.files.env`. */
  table: Path;
  key: string;
  rule: Rule;
  /** What comes before the secret and stays in the file, such as "Bearer ". */
  scheme: string;
  written: string;
}

interface Rule extends SecretRule {
  /** The setting could have held a secret, but this value is none. */
  plain?: boolean;
}

/** In a free-form table, the names that give a credential away. */
export const CREDENTIAL_KEY =
  /(key|token|secret|password|passwd|passphrase|authorization|credentials?|cookie|_(pass|pwd|pat|auth))$/i;

const SCHEME = /^(bearer|basic|token|apikey) +(?=\S)/i;
const HEADER_VALUE = { pattern: /^[ -~]*$/, expected: "one line of ASCII, as a header must be" };
const VARIABLE_VALUE = { pattern: /^[^\0]*$/, expected: "text that a variable can hold" };

/** Undefined for a value that was typed into the file. */
export function parseReference(written: string): Reference | undefined {
  const [, source, target] = /^(env|file|secret)\s*[:：](.*)$/is.exec(written) ?? [];
  return source ? { source: source.toLowerCase() as Reference["source"], target: (target ?? "").trim() } : undefined;
}

/** Whether a reference that leads nowhere can be shown, or may be a secret pasted after the colon. */
export function canShow({ source, target }: Reference): boolean {
  return readsAsName(target) && (source !== "env" || /^[A-Z_][A-Z\d_]*$/.test(target));
}

/** The spellings of a value that must stay hidden: all of it, or only the password of an address. */
export function hiddenParts(value: string, rule: Rule): string[] {
  if (rule.plain || value === "") return [];
  // A value of several lines, such as a private key, may be logged a line at a time.
  if (!rule.address) return [value.replace(SCHEME, ""), ...value.split(/\r?\n/).filter((line) => line !== value)];
  if (!value.includes("@")) return [];
  const url = URL.parse(value);
  // Some proxies take their key as the user name.
  const password = url?.host ? url.password || url.username : value;
  return [password, decoded(password)];
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

export function secretSettings({ settings, definitions }: ConfigFile): SecretSetting[] {
  return [...tablesOf(settings, definitions)].flatMap(({ path, values, shape }) =>
    Object.entries(shape).flatMap(([key, setting]): SecretSetting[] => {
      const rule = secretRule(setting);
      if (rule) return [{ table: path, key, rule, scheme: "", written: String(values[key]) }];
      const secrets = setting.meta()?.secrets;
      if (!secrets) return [];
      return Object.entries(values[key] as Record<string, string>).map(([name, value]) => {
        const scheme = SCHEME.exec(value)?.[0] ?? "";
        const rule = secrets === "all" ? { format: HEADER_VALUE } : variableRule(name, value);
        return { table: [...path, key], key: name, rule, scheme, written: value.slice(scheme.length) };
      });
    }),
  );
}

function variableRule(name: string, value: string): Rule {
  const format = VARIABLE_VALUE;
  const looksRandom = /^\w[\w+=:-]{19,}$/.test(value) && /\d/.test(value) && !readsAsName(value);
  if (parseReference(value) || CREDENTIAL_KEY.test(name) || SCHEME.test(value) || looksRandom) return { format };
  return URL.parse(value)?.password ? { format, address: true } : { format, plain: true };
}

/** Where the secret store keeps a setting's value. After a renaming, another table may have `taken` the usual name. */
export function secretName(table: string, key: string, taken: readonly string[] = []): string {
  let name = `${table}.${key}`;
  for (let copy = 2; taken.includes(name); copy++) name = `${table}.${key}.${copy}`;
  return name;
}
