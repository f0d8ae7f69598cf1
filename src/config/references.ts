import { type SecretRule, secretRule } from "../contract/index.ts";
import type { ConfigFile } from "./config.ts";
import { readsAsName } from "./findings.ts";
import { type Shape, tablesOf } from "./tables.ts";

export interface Reference {
  source: "env" | "file" | "secret";
  target: string;
}

/** A setting that takes a secret, as the file has it. */
export interface SecretSetting {
  table: [group: string, name: string];
  key: string;
  rule: SecretRule;
  written: string;
}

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
export function hiddenParts(value: string, rule: SecretRule): string[] {
  if (!rule.address) return value ? [value] : [];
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
    secretRules(shape).map(([key, rule]) => ({
      table: path as [string, string],
      key,
      rule,
      written: String(values[key]),
    })),
  );
}

function secretRules(shape: Shape): [string, SecretRule][] {
  return Object.entries(shape).flatMap(([key, setting]) => {
    const rule = secretRule(setting);
    return rule ? [[key, rule]] : [];
  });
}
