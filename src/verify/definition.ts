import { dirname, join } from "node:path";
import * as z from "zod";
import { definitionFaults } from "../config/external-definition.ts";
import { type Finding, secretRule } from "../contract/index.ts";
import { fail, notAtHand, ok, orElse, packageIn, type Subject, warning } from "./subject.ts";

const NAMES_A_SECRET = /(^|_)(token|secret|password|api_key)$/;
const VERSION = /^\d+\.\d+\.\d+([-+][\w.+-]+)?$/;

/** Zod's issues, each after the name of its field. */
export function issuesOf(error: z.ZodError | undefined, whole: string): string[] {
  return (error?.issues ?? []).map(({ path, message }) => `${z.core.toDotPath([whole, ...path])}: ${message}`);
}

export function checkDefinition({ definition }: Subject): Finding[] {
  const faults = definitionFaults(definition, []);
  if (faults.length > 0) return faults.map((fault) => fail(fault, "See the Definition type."));

  const { data: sample, error } = definition.settings.safeParse(definition.sample);
  const sampleCure = "Give sample invented values that a config could hold.";
  const findings = issuesOf(error, "sample").map((issue) => fail(issue, sampleCure));
  const settings = Object.entries<z.ZodType>(definition.settings.shape);
  for (const [key, setting] of settings) {
    const rule = secretRule(setting);
    if (!setting.description) findings.push(warning(`settings.${key} has no description`, "Add .describe()."));
    if (!rule && NAMES_A_SECRET.test(key))
      findings.push(fail(`settings.${key} is not marked as a secret, so it would be shown`, "Make it with secret()."));
    if (!rule || !sample) continue;
    const value = String(sample[key]);
    if (value === "" ? rule.required : rule.format?.pattern.test(value) === false)
      findings.push(fail(`sample.${key} is missing or does not have its own format`, sampleCure));
  }
  return orElse(findings, `${definition.name} has ${settings.length} settings, and its sample fits them`);
}

const manifestShape = z.object({
  upstream: z.string().min(1),
  strategy: z.enum(["sdk", "port"]),
  package: z.string().min(1).optional(),
  testedVersion: z.string().min(1),
  versionRange: z.string().regex(/^[\s^~<>=]*\d/, "must be a semver range with a bound, such as ^1.2.0"),
  status: z.enum(["simulated", "live", "built-in"]),
});

function installedVersion(name: string, folder: string): string | undefined {
  const version = packageIn(join(folder, "node_modules", name))?.version;
  return version ?? (dirname(folder) === folder ? undefined : installedVersion(name, dirname(folder)));
}

export function checkManifest({ definition: { manifest }, home, thirdParty }: Subject): Finding[] {
  const issues = issuesOf(manifestShape.safeParse(manifest).error, "manifest");
  if (issues.length > 0) return issues.map((issue) => fail(issue, "See the Manifest type."));
  const { upstream, strategy, package: name, testedVersion, versionRange, status } = manifest;
  if (status === "built-in" && thirdParty)
    return [fail('the status "built-in" is for Turnpike\'s own platform', 'Use "simulated" or "live".')];
  if (!VERSION.test(testedVersion) || !Bun.semver.satisfies(testedVersion, versionRange))
    return [fail(`testedVersion ${testedVersion} is not a version within ${versionRange}`, "Correct one of the two.")];
  if (strategy === "port") return [ok(`a port of ${upstream}, from ${testedVersion}; ${status}`)];

  if (!name) return [fail('the strategy "sdk" names no package', "Set manifest.package.")];
  if (!home) return [notAtHand(`the package.json of ${name} is`)];
  const installed = installedVersion(name, home);
  if (!installed) return [fail(`${name} is not installed`, `Install ${name}@${testedVersion} beside the adapter.`)];
  if (!Bun.semver.satisfies(installed, versionRange)) {
    const cure = `Install ${name}@${testedVersion}, or test the adapter with ${installed} and then change the manifest.`;
    return [fail(`${name} ${installed} is installed, which is outside ${versionRange}`, cure)];
  }
  return [ok(`${name} ${installed} is within ${versionRange}; ${status}`)];
}
