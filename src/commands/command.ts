import type { Gateway } from "../gateway.ts";
import type { LinkedTurn, TurnResult } from "../turn/turn.ts";

export interface Command {
  /** Set on a command that must take effect between the messages around it. The others are answered at once. */
  inOrder?: true;
  /** Its result goes to the chat and stays out of history. */
  run(gateway: Gateway, turn: LinkedTurn, argument: string): TurnResult | Promise<TurnResult>;
}
