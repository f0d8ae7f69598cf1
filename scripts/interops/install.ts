import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../support/children.ts";

const INSTALL_MS = 20 * 60_000;

/** A peer cannot be had on this machine, so its checks are skipped. */
export class Unavailable extends Error {}

/** A package, the folder of the cache that it goes in, and the program that is wanted from it. */
export interface Needs {
  name: string;
  version: string;
  /** The start of its build's name on conda-forge. A package with none is npm's. */
  build?: string;
  folder: string;
  program: string;
}

/** Returns the program's path. */
export function install(needs: Needs, cache) {
  return (needs.build ? fromCondaForge : fromNpm)(needs, join(cache, needs.folder));
}

async function fromNpm({ name, version, program }: Needs, prefix) {
  const spec = `${name}@${version}`;
  const record = Bun.file(join(prefix, "installed"));
  const path = join(prefix, "node_modules", name, program);
  if (existsSync(path) && (await record.exists()) && (await record.text()) === spec) return path;

  console.log(`  Installing ${spec} in ${prefix}`);
  // Without a package.json of its own, it would be added to that of a folder above.
  await Bun.write(join(prefix, "package.json"), "{}");
  const command = [process.execPath, "add", "--ignore-scripts", "--exact", spec];
  const { code, stderr } = await runToEnd(command, { cwd: prefix, timeout: INSTALL_MS });
  if (code !== 0) throw new Unavailable(`bun could not install ${spec} (exit ${code}):\n${stderr.trim().slice(-1000)}`);
  await record.write(spec);
  return path;
}

async function fromCondaForge({ name, version, build, program }: Needs, prefix) {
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
