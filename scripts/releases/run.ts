import { runToEnd } from "../support/children.ts";

/** Gives a program's output, or throws with all that it said. */
export async function mustRun(command, options = {}) {
  const { code, stdout, stderr } = await runToEnd(command, options);
  if (code !== 0) throw new Error(`${command.join(" ")} ended with ${code}:\n${stdout}${stderr}`);
  return stdout.trim();
}

/** Makes the tarball of a package or a folder in `destination`, from whichever registry npm is set to use. */
export async function npmPack(spec, destination) {
  const name = await mustRun(["npm", "pack", "--loglevel=error", spec], { cwd: destination });
  return `${destination}/${name.split("\n").at(-1)}`;
}
