import type { Clock, Definition } from "../contract/index.ts";
import { systemClock } from "../runtime/clock.ts";
import { ConfigError, type ConfigFile } from "./config.ts";
import { absolute, pathFrom, readConfigText, readText, UnreadableFile } from "./files.ts";
import { type Finding, locate } from "./findings.ts";
import { isExternal } from "./tables.ts";
import { validate } from "./validate.ts";

export { ConfigError, type ConfigFile } from "./config.ts";
export { absolute, readConfigText } from "./files.ts";
export { parseListen } from "./listen.ts";
export { breaksWhatWorks, resolveConfig, type SecretSources } from "./resolve.ts";

/** Reads and checks the file, without looking up any secret. Throws a ConfigError with all that is wrong. */
export async function readConfig(
  path: string,
  known: readonly Definition[],
  clock: Clock = systemClock,
): Promise<ConfigFile> {
  const file = absolute(path);
  const text = readConfigText(file);
  const definitions = await definitionsFor(file, text, known, clock);
  const verdict = validate(text, definitions);
  if ("errors" in verdict) throw await configError(file, text, verdict.errors);
  const { settings } = verdict;
  const unreadable = settings.hooks.files.flatMap((hook, index) => checkHookFile(pathFrom(file, hook), index));
  if (unreadable.length > 0) {
    const awaited = settings.hooks.files.map((hook) => pathFrom(file, hook));
    throw Object.assign(await configError(file, text, unreadable), { awaited });
  }
  const dataDir = pathFrom(file, settings.server.data_dir);
  return { file, text, dataDir, settings, definitions, warnings: await locate(file, text, verdict.warnings) };
}

/** Adds the third-party adapters that the text names. With none, the code that loads them stays out of memory. */
export async function definitionsFor(
  file: string,
  text: string,
  known: readonly Definition[],
  clock: Clock = systemClock,
): Promise<readonly Definition[]> {
  const namesFile = /type["']?[ \t]*=[ \t]*("{1,3}[^"\n]*|'{1,3}[^'\n]*)\.m?[jt]s\b/.test(text);
  return namesFile || known.some(isExternal)
    ? (await import("./external.ts")).withExternals(file, text, known, clock)
    : known;
}

function checkHookFile(path: string, index: number): Finding[] {
  try {
    readText(path);
    return [];
  } catch (error) {
    if (!(error instanceof UnreadableFile)) throw error;
    return [{ path: ["hooks", "files", index], message: `names ${path}, which ${error.message}`, cure: error.cure }];
  }
}

export async function configError(file: string, text: string, errors: readonly Finding[]): Promise<ConfigError> {
  const problems = await locate(file, text, errors);
  return new ConfigError(problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}
