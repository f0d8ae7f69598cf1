import type { Config } from "../config/config.ts";
import type { Clock, Logger } from "../contract/index.ts";
import type { Store } from "../store/store.ts";
import type { Redactor } from "./redactor.ts";

/** What nearly every part needs. */
export interface Services {
  store: Store;
  clock: Clock;
  log: Logger;
  redactor: Redactor;
  /** The config in force. Read it again for each piece of work. */
  config(): Config;
}
