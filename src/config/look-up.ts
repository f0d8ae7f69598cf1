import { messageOf } from "../runtime/errors.ts";
import { MASK, type Redactor } from "../runtime/redactor.ts";
import { pathFrom, readText, UnreadableFile } from "./files.ts";
import type { Finding } from "./findings.ts";
import { canShow, hiddenParts, parseReference, type Reference, type SecretSetting } from "./references.ts";
import { NAME, NAME_RULE } from "./schema.ts";
import { trimPasted } from "./tidy.ts";

export interface SecretSources {
  env: Record<string, string | undefined>;
  /** What it throws becomes the fault of the setting that asked. */
  stored(name: string): Promise<string | undefined>;
  redactor: Redactor;
}

type Failure = Pick<Finding, "message" | "cure">;

const IF_PASTED = "If that is the secret itself, remove the prefix before it.";

/** A secret setting's value, which is empty if it is not set, or why there is none. */
export async function lookUp(
  { written, rule }: SecretSetting,
  file: string,
  sources: SecretSources,
): Promise<string | Failure> {
  if (written === "") return "";
  const reference = parseReference(written);
  const found = reference ? await follow(reference, file, sources) : written;
  if (typeof found !== "string") return found;

  const value = trimPasted(found);
  const holder = reference ? `refers to ${describe(reference)}, which ` : "";
  if (value === "") return { message: `${holder}is blank`, cure: "Put the value there." };
  if (value === MASK) return { message: `${holder}is only the mask that hides a secret`, cure: "Use the real value." };
  if (/^(\$\{\w+\}|\$[A-Z_][A-Z\d_]*)$/.test(value)) {
    return { message: `${holder}is a shell variable that was not expanded`, cure: 'In the config, write "env:NAME".' };
  }
  for (const part of hiddenParts(value, rule)) sources.redactor.add(part);
  if (rule.format) {
    if (!rule.format.pattern.test(value)) return { message: `${holder}is not ${rule.format.expected}` };
  } else if (/\p{Cc}/u.test(value)) {
    return { message: `${holder}has several lines or a control character`, cure: "Keep only the value itself." };
  }
  if (rule.address && !URL.canParse(value)) {
    return { message: `${holder}is not a valid address`, cure: "Percent-encode any / ? or # in its password." };
  }
  return value;
}

async function follow(reference: Reference, file: string, { env, stored }: SecretSources): Promise<string | Failure> {
  const { source, target } = reference;
  if (target === "") return { message: `has nothing after "${source}:"`, cure: "Name the variable, file or secret." };
  const failure = (state: string, cure: string): Failure => ({
    message: `refers to ${describe(reference)}, which ${state}`,
    cure: canShow(reference) ? cure : `${cure} ${IF_PASTED}`,
  });
  try {
    switch (source) {
      case "env":
        return (
          (Object.hasOwn(env, target) ? env[target] : undefined) ??
          failure("is not set", "Set it, then start Turnpike again.")
        );
      case "file":
        return readText(pathFrom(file, target));
      case "secret": {
        if (!NAME.test(target)) return failure("is not a usable name", NAME_RULE);
        const command = `turnpike secrets set ${canShow(reference) ? target : "NAME"}`;
        return (await stored(target)) ?? failure("is not in the store", `Run \`${command}\`.`);
      }
    }
  } catch (error) {
    if (error instanceof UnreadableFile) {
      return failure(error.message, `${error.cure} A relative path starts at the config's folder.`);
    }
    return { message: `refers to ${describe(reference)}, which cannot be read`, cure: messageOf(error) };
  }
}

function describe(reference: Reference): string {
  const kind = { env: "environment variable", file: "file", secret: "secret" }[reference.source];
  if (canShow(reference)) return `the ${kind} ${reference.target}`;
  return reference.source === "env" ? `an ${kind}` : `a ${kind}`;
}
