import type { Command } from "commander";
import type { Start } from "./run.ts";

/** What a group of subcommands is declared with. Its file is loaded for every command, so its work is behind import(). */
export interface Define {
  start: Start;
  /** Runs a command with its own and the global options. A number that it gives is the exit code. */
  action<Options>(
    command: Command,
    perform: (options: Options & { config: string }, args: string[]) => Promise<unknown>,
  ): void;
}

export const JSON_REPORT = ["--json", "print JSON"] as const;

/** Adds the options with which the operator picks a chat to act in. */
export function inPlace(command: Command): Command {
  return command
    .option("--channel <name>", "act on this channel")
    .option("--chat <id>", "in this chat")
    .option("--thread <id>", "in this thread of it")
    .option("-a, --agent <name>", "without a channel: in the terminal's chat with this agent")
    .option(...JSON_REPORT);
}

/** Whether this process was started by an agent that Turnpike runs. It then has that turn's rights and no others. */
export function isAgents(): boolean {
  return process.env.TURNPIKE_TURN_FILE !== undefined || process.env.TURNPIKE_AGENT_URL !== undefined;
}
