import { existsSync, realpathSync } from "node:fs";
import { absolute, pathFrom, readConfigText } from "../config/files.ts";
import { parseToml } from "../config/syntax.ts";
import type { Values } from "../config/tables.ts";
import { controlSocket, signpost } from "../http/control-socket.ts";
import { OperatorError } from "../runtime/errors.ts";

/** The data folder of the server that runs on a config. It is found even if the file has since been broken. */
export function findDataDir(config: string): string {
  const file = absolute(config);
  if (existsSync(controlSocket(signpost(file)))) return realpathSync(signpost(file));
  // Each line is also tried alone, since a mistake elsewhere makes the whole file unreadable.
  const text = readConfigText(file);
  const pieces = [text, ...text.split("\n").filter((line) => line.includes("data_dir"))];
  const named = pieces.map(parseToml).map((parsed) => {
    const document = "document" in parsed ? parsed.document : {};
    return (document.server as Values | undefined)?.data_dir ?? document.data_dir;
  });
  return pathFrom(file, named.find((folder) => typeof folder === "string")?.trim() ?? "data");
}

/** Calls the control endpoint of the server that owns `dataDir`, or gives undefined if none is running. */
export async function callServer(dataDir: string, path: string, init?: RequestInit): Promise<Response | undefined> {
  const unix = controlSocket(dataDir);
  try {
    return await fetch(`http://turnpike${path}`, { ...init, unix, proxy: false, timeout: false });
  } catch (error) {
    init?.signal?.throwIfAborted();
    const { code } = error as { code?: string };
    if (code === "EACCES") throw new OperatorError(`${unix} belongs to another user. Run this as Turnpike's user.`);
    if (code === "ECONNRESET") throw new OperatorError("Turnpike stopped before it answered.");
    return undefined;
  }
}

/** Has a running server read its config and secrets again. */
export async function nudgeReload(dataDir: string): Promise<void> {
  await callServer(dataDir, "/reload", { method: "POST" });
}

/** Like `callServer`, for a report that only a running server can give. */
export async function askServer<Report>(dataDir: string, path: string): Promise<Report | undefined> {
  const response = await callServer(dataDir, path);
  if (response && !response.ok) throw new OperatorError(await response.text());
  return (await response?.json()) as Report | undefined;
}
