import type { Transport } from "@modelcontextprotocol/client";
import type { Clock, Logger } from "../../contract/index.ts";
import type { Redactor } from "../../runtime/redactor.ts";

export interface McpParts {
  clock: Clock;
  log: Logger;
  redactor: Redactor;
}

/** A transport whose `close` may be called many times, never throws, and resolves once nothing of it is left. */
export interface Link extends Transport {
  /** Why it broke, if it knows better than the request that noticed. It completes "the server ...". */
  readonly breakage?: string;
  /** The last line of its standard error, masked. It is for the operator alone. */
  readonly lastWords?: string;
}

export const LARGEST_MESSAGE_BYTES = 16 * 1024 * 1024;
export const TOO_LARGE = "sent a message larger than 16 MiB";
/** How long a server gets to end by itself. */
export const PARTING_MS = 2000;
