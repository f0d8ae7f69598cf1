import * as z from "zod";
import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import type { Reply } from "../outbox/replies.ts";
import { type LinkedTurn, notice, type TurnResult } from "../turn/turn.ts";

/** Who makes a call: a person in the chat, an agent during their turn, or the operator in a shell. */
export type Door = "chat" | "agent" | "operator";

/** The turn that a command runs for. Through the operator's door it is stored nowhere, and its id is `NO_TURN`. */
export interface Call extends LinkedTurn {
  door: Door;
}

/** Its replies go to the chat only through the chat's door, and else to the caller. With a `reason` it has failed. */
export interface CommandResult extends TurnResult {
  /** The same facts for a program. */
  data?: Json;
  /** What the chat is sent, in the commit of `write`, when an agent has made the call. */
  forChat?: Reply[];
}

export interface Command<Input = never> {
  /** One short line for agents. */
  description: string;
  /** Keys that it does not name are dropped, so a caller cannot supply a sender or a target. A misspelt one is refused. */
  input: z.ZodType<Input>;
  /** What follows its name in a chat, such as `CODE`. */
  usage?: string;
  /** Makes the input from the words after its name. Without it they are ignored. */
  fromWords?(words: string): unknown;
  /** It cannot be typed in a chat. */
  typedOnly?: true;
  adminOnly?: true;
  privateOnly?: true;
  /** It is refused for bots, and for an id that stands for several people. */
  personOnly?: true;
  /** Set if it grants, links, widens or destroys: an agent's call then waits for the person's own confirmation. */
  confirm?: true | ((input: Input, call: Call, gateway: Gateway) => boolean);
  /** Before they are asked, and changing nothing: what the call would do, or the refusal that it would meet. */
  preview?(gateway: Gateway, call: Call, input: Input): string | CommandResult | undefined;
  run(gateway: Gateway, call: Call, input: Input): CommandResult | Promise<CommandResult>;
}

/** The commands under one slash name, by their second word. `""` is the one that has none. */
export type Family = Record<string, Command<unknown>>;

export const NO_INPUT = z.object({});

/** Ties `run` to the type of `input`. */
export function command<Input>(definition: Command<Input>): Command<unknown> {
  return definition as Command<unknown>;
}

/** A family of one command that takes no input. */
export function simple(
  description: string,
  run: Command<unknown>["run"],
  asking?: Pick<Command<unknown>, "confirm" | "preview">,
): Family {
  return { "": { description, input: NO_INPUT, run, ...asking } };
}

/** The command has changed nothing, and `text` says why. */
export function refuse(reason: string, text: string): CommandResult {
  return { ...notice(text), reason };
}
