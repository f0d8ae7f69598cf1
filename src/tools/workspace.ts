import { realpath, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Config } from "../config/config.ts";
import type { StoredConversation } from "../inbox/conversations.ts";
import { isWithin } from "../runtime/paths.ts";

/** The folder that a conversation's tools may use, if it has one. No id from outside becomes part of the path. */
export function workspaceOf(config: Config, agent: string, { channel, id }: StoredConversation): string | undefined {
  const setting = config.agents.get(agent)?.workspace ?? "none";
  if (setting === "none") return undefined;
  return setting === "channel" ? join(config.server.data_dir, "workspaces", channel, String(id)) : setting;
}

/** The real path of a regular file in the workspace, symlinks followed, or undefined. */
export async function fileIn(workspace: string, name: string, config: Config): Promise<string | undefined> {
  try {
    const [root, path, data] = await Promise.all([
      realpath(workspace),
      realpath(resolve(workspace, name)),
      realpath(config.server.data_dir),
    ]);
    const file = await stat(path);
    if (!isWithin(root, path) || !file.isFile()) return undefined;
    // A fixed workspace may be set so wide that it holds Turnpike's own files.
    if (isWithin(data, path) && !isWithin(join(data, "workspaces"), root)) return undefined;
    const own = await Promise.all(
      [config.file, ...config.watchedFiles].map((path) => stat(path).catch(() => undefined)),
    );
    return own.some((other) => other?.dev === file.dev && other.ino === file.ino) ? undefined : path;
  } catch {
    return undefined;
  }
}
