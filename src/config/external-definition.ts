import * as z from "zod";
import { type Definition, secretRule } from "../contract/index.ts";
import { schemas } from "./schema.ts";

/** The type of the channel behind `turnpike chat`, which no list of adapters holds. */
const TERMINAL_TYPE = "terminal";

const words = z.string("must be text").min(1, "must not be empty");
const method = z.custom((value) => typeof value === "function", "must be a function");
const table = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> => z.object(shape, "must be an object");

const outline = table({
  type: words.regex(/^[a-z][a-z\d-]*$/, 'must be lower-case letters, digits and "-"'),
  name: words,
  settings: z.instanceof(z.ZodObject, { error: "must be a zod object, such as z.strictObject({})" }),
  manifest: table({}),
  logins: z
    .array(
      table({
        id: words,
        description: words,
        requires: z.array(words).optional(),
        yieldsAccount: z.boolean("must be true or false").optional(),
        load: method,
      }),
      "must be a list",
    )
    .optional(),
  webhook: table({ credential: words, used: method.optional() }).optional(),
  load: method,
});

/** Why a value cannot serve as a definition beside the `others`. Each begins with the field that is at fault. */
export function definitionFaults(value: unknown, others: readonly Definition[]): string[] {
  const { error } = outline.safeParse(value);
  if (error) return error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || "it"} ${message}`);

  const { type, settings, webhook, logins = [] } = value as Definition;
  const faults: string[] = [];
  if (type === TERMINAL_TYPE || others.some((other) => other.type === type))
    faults.push(`type is "${type}", the name of a built-in adapter`);
  for (const [key, setting] of Object.entries(settings.shape)) {
    if (key === "type" || key in schemas.channel.shape) faults.push(`settings.${key} is a key that every channel has`);
    else if (!(setting instanceof z.ZodType)) faults.push(`settings.${key} must be a zod schema`);
  }
  const credential = settings.shape[webhook?.credential ?? ""];
  if (webhook && !(credential instanceof z.ZodType && secretRule(credential)))
    faults.push("webhook.credential must name a setting made with secret()");
  for (const key of logins.flatMap(({ requires = [] }) => requires))
    if (!(key in settings.shape)) faults.push(`logins require ${key}, which is not a setting`);
  return faults;
}
