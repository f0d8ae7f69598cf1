import * as z from "zod";

// Compiling validators costs a megabyte and saves nothing at our rates. Every schema is built after this module.
z.config({ jitless: true });

export interface SecretRule {
  /** The channel cannot start without it. */
  required?: boolean;
  /** What the resolved value must look like, and that said in words, such as "a token from BotFather". */
  format?: { pattern: RegExp; expected: string };
  /** The value is an address, which is a secret only when it holds a password. */
  address?: boolean;
}

/** A setting that takes `env:NAME`, `file:PATH`, `secret:NAME` or the value itself. Empty means unset. */
export function secret(description: string, rule: SecretRule = {}): z.ZodDefault<z.ZodString> {
  return z.string().trim().default("").meta({ description, secret: rule });
}

export function secretRule(setting: z.ZodType): SecretRule | undefined {
  return setting.meta()?.secret as SecretRule | undefined;
}

export function count(fallback: number, description: string): z.ZodDefault<z.ZodInt> {
  return z.int().min(1).default(fallback).describe(description);
}

export function amount(fallback: number, description: string): z.ZodDefault<z.ZodNumber> {
  return z.number().positive().default(fallback).describe(description);
}

/** An http or https address, kept as it was typed. */
export function httpUrl(): z.ZodString {
  return z
    .string()
    .trim()
    .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), {
      error: "must be an address that starts with http:// or https://",
      abort: true,
    })
    .refine((text) => !new URL(text).password && !new URL(text).username, "must not hold a user name or password");
}

/** An address that paths are appended to, so it loses its final slash. */
export function baseUrl(): z.ZodString {
  return httpUrl().overwrite((text) => text.replace(/\/+$/, ""));
}
