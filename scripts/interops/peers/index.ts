import type { Needs } from "../install.ts";
import { chromium } from "./chromium.ts";
import { executable } from "./executable.ts";
import { llama } from "./llama.ts";
import { mcp } from "./mcp.ts";
import { ollama } from "./ollama.ts";
import { platforms } from "./platforms.ts";
import { standardWebhooks } from "./standardwebhooks.ts";

export interface CheckContext {
  executable: string;
  /** The path of the program that the peer needs. */
  program: string;
  /** Disposes of a resource when the check ends. If it has `logs`, a failure shows their last lines. */
  use<Resource extends Disposable | AsyncDisposable>(resource: Resource): Resource;
}

export interface Peer {
  needs?: Needs;
  /** By title. A check throws to fail, and may return a figure to print. */
  checks: Record<string, (context: CheckContext) => Promise<unknown>>;
}

export const peers: Record<string, Peer> = {
  llama,
  ollama,
  mcp,
  standardwebhooks: standardWebhooks,
  executable,
  platforms,
  chromium,
};
