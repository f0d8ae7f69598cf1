import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../support/children.ts";

const INSTALL_MS = 20 * 60_000;

/** A peer cannot be had on this machine, so its checks are skipped. */
export class Unavailable extends Error {}

/** A package of conda-forge's, the folder of the cache that it goes in, and the program that is wanted from it. */
export interface Needs {
  name: string;
  version: string;
  build: string;
  folder: string;
  program: string;
}

/** Returns the program's path. */
export async function install({ name, version, build, folder, program }: Needs, cache) {
  const prefix = join(cache, folder);
  const path = join(prefix, "bin", program);
  const records = join(prefix, "conda-meta");
  // A package's record is written after its files, so an install that broke off does not count.
  const isInstalled = () =>
    existsSync(path) &&
    existsSync(records) &&
    readdirSync(records).some((record) => record.startsWith(`${name}-${version}-${build}`));
  if (isInstalled()) return path;

  const spec = `${name}=${version}=${build}*`;
  const micromamba = Bun.which("micromamba");
  if (!micromamba) throw new Unavailable(`${spec} is not in ${prefix}, and micromamba is not on PATH to install it.`);
  console.log(`  Installing ${spec} in ${prefix}`);
  const command = [micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge", spec];
  const { code, stderr } = await runToEnd(command, { timeout: INSTALL_MS });
  if (code === 0 && isInstalled()) return path;
  throw new Unavailable(`micromamba could not install ${spec} (exit ${code}):\n${stderr.trim().slice(-1000)}`);
}
