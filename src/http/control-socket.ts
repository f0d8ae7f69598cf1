import { basename, dirname, join } from "node:path";

export function controlSocket(dataDir: string): string {
  return join(dataDir, "control.sock");
}

/** While a server runs, a symlink here leads to its data folder, whatever the config has since been changed to say. */
export function signpost(configFile: string): string {
  return join(dirname(configFile), `.${basename(configFile)}.running`);
}
