import * as z from "zod";

// The kinds of setting that several tables have.

export const names = (description: string): z.ZodDefault<z.ZodArray<z.ZodString>> =>
  z.array(z.string()).default([]).describe(description);
export const price = (description: string): z.ZodDefault<z.ZodNumber> =>
  z.number().min(0).default(0).describe(description);
export const limit = (description: string): z.ZodOptional<z.ZodNumber> =>
  z.number().positive().optional().describe(description);

export const refusal = (error: string, cure: string): z.core.$ZodCustomParams => ({
  error,
  params: { cure },
  abort: true,
});

/** Names with values, each of which may be a secret reference. `secrets` says which typed values are secrets too. */
export const entries = (
  name: RegExp,
  secrets: "all" | "some",
  description: string,
): z.ZodDefault<z.ZodRecord<z.ZodString, z.ZodString>> =>
  z.record(z.string().regex(name), z.string()).default({}).meta({ description, secrets });

export const id = z
  .string()
  .min(1)
  .overwrite(withPlainDigits)
  .refine(
    (text) => !/^@[\p{L}\p{N}_.-]+$/u.test(text),
    refusal("holds a user name, which is not an id", "Use the id that /whoami or `turnpike trace` shows."),
  )
  .refine(
    (text) => !/^-?\d+[\s,;，；、][\s\d,;，；、-]*$/.test(text),
    refusal("has a separator inside an id", 'Write each id on its own, digits together: ["5001", "5002"].'),
  );
export const oneId = (cure: string): z.ZodString => id.refine((text) => text !== "*", refusal('cannot hold "*"', cure));
export const ids = z.array(id).default([]);

/** Full-width digits and typographic dashes look right in an id, and would match nobody. */
export function withPlainDigits(text: string): string {
  const plain = text.normalize("NFKC").replace(/^[\p{Pd}\u2212]/u, "-");
  return /^(-?\d+|\*)$/.test(plain) ? plain : text;
}
