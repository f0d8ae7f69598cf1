import type { RunOptions } from "./run.ts";

export const DEFAULT_CONFIG = "config.toml";
export const CONFIG_VARIABLE = "TURNPIKE_CONFIG";

/**
 * The options of a command line that plainly means to serve. All else is left to the full parser, which would
 * otherwise hold 2.5 MiB for as long as the server runs.
 */
export function plainRun(args: readonly string[], env: Record<string, string | undefined>): RunOptions | undefined {
  const at = args.findIndex((arg) => arg === "--config" || arg === "-c");
  const config = at < 0 ? (env[CONFIG_VARIABLE] ?? DEFAULT_CONFIG) : args[at + 1];
  const rest = at < 0 ? args : args.toSpliced(at, 2);
  const flags = rest[0] === "run" ? rest.slice(1) : rest;
  if (config === undefined || flags.some((flag) => flag !== "--json" && flag !== "--debug")) return undefined;
  return { config, json: flags.includes("--json"), debug: flags.includes("--debug") };
}
