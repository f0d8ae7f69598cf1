import type { Models } from "../agents/models/models.ts";
import type { LiveConfig } from "../config/live.ts";
import type { Services } from "../runtime/services.ts";
import type { LinkedTurn, TurnResult } from "../turn/turn.ts";
import type { Turns } from "../turn/turns.ts";

export interface CommandServices extends Services {
  turns: Turns;
  models: Models;
  liveConfig: LiveConfig;
}

export interface Command {
  /** Set on a command that must take effect between the messages around it. The others are answered at once. */
  inOrder?: true;
  /** Its result goes to the chat and stays out of history. */
  run(services: CommandServices, turn: LinkedTurn, argument: string): TurnResult | Promise<TurnResult>;
}
