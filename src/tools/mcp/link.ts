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
