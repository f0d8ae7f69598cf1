import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { definitionIn } from "../config/external.ts";
import { ExternalModule } from "../config/external-module.ts";
import type { Clock, Definition, Finding } from "../contract/index.ts";

/** An adapter, and what there is of it on disk. */
export interface Subject {
  definition: Definition;
  thirdParty?: boolean;
  /** Where its packages are looked up, and its fixtures/ folder is. Absent if its files are not at hand. */
  home?: string;
  sources: string[];
  /** Where to look for its harness. One that was asked for by name is `required`. */
  harness?: { file: string; required: boolean };
}

export const ok = (message: string): Finding => ({ status: "ok", message });
export const warning = (message: string, cure: string): Finding => ({ status: "warning", message, cure });
export const fail = (message: string, cure: string): Finding => ({ status: "fail", message, cure });

export const notAtHand = (what: string): Finding =>
  warning(`not checked: ${what} not at hand`, "Run verify in a checkout of Turnpike's source.");

/** The findings, or word that there is nothing to find. */
export const orElse = (findings: Finding[], allIsWell: string): Finding[] =>
  findings.length > 0 ? findings : [ok(allIsWell)];

export function filesIn(folder: string, pattern: string): string[] {
  return existsSync(folder) ? [...new Bun.Glob(pattern).scanSync({ cwd: folder, absolute: true })].sort() : [];
}

export function fixtureFolder({ home = "", definition }: Subject): string {
  return join(home, "fixtures", definition.type);
}

export function packageIn(folder: string): { name?: string; version?: string } | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  } catch {
    return undefined;
  }
}

/** The executable holds no source files, so it looks for them where it is run. */
export function builtInSubject(
  definition: Definition,
  root = Bun.isStandaloneExecutable ? process.cwd() : resolve(import.meta.dir, "../.."),
): Subject {
  const sources = packageIn(root)?.name === "turnpike" ? filesIn(join(root, "adapters", definition.type), "**/*") : [];
  return { definition, home: sources.length > 0 ? root : undefined, sources };
}

/** Throws a ModuleFault, just as the same file would park its channel. */
export async function externalSubject(file: string, builtIn: readonly Definition[], clock: Clock): Promise<Subject> {
  const module = new ExternalModule(file);
  await module.compile();
  return {
    definition: await module.run((exports) => definitionIn(exports, builtIn), clock),
    thirdParty: true,
    home: dirname(file),
    sources: [...module.files].filter((path) => existsSync(path)),
    harness: { file: file.replace(/\.\w+$/, ".harness.ts"), required: false },
  };
}
