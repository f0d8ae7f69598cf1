import { join } from "node:path";
import { OperatorError } from "../runtime/errors.ts";

export function controlSocket(dataDir: string): string {
  return join(dataDir, "control.sock");
}

export type Control = (path: string, init?: RequestInit) => Promise<Response>;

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
