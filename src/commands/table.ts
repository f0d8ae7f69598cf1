import type { Gateway } from "../gateway.ts";
import { type Route, textOf } from "../inbox/messages.ts";
import type { Notices } from "../notices/index.ts";
import { bindingOf } from "../turn/sessions.ts";
import { type LinkedTurn, notice, type TurnResult } from "../turn/turn.ts";
import { auth } from "./auth.ts";
import type { Command } from "./command.ts";
import { compact, newSession, session } from "./session.ts";
import { config, model, models, usage } from "./settings.ts";

export type CommandName = keyof Notices["commands"];

const table: Record<CommandName, Command> = {
  start: { run: (_, { notices }) => notice(notices.greeting) },
  new: newSession,
  stop: {
    async run({ turns, approvals }, turn) {
      const stopped = await turns.stop(turn);
      const { replies, write } = approvals.withdraw(turn);
      if (stopped) replies.push({ plain: turn.notices.stopped });
      return replies.length > 0 ? { outcome: "replied", replies, write } : notice(turn.notices.nothingToStop);
    },
  },
  // With a correction after it, it is no command but a message for the agent.
  steer: { run: (_, { notices }) => notice(notices.steerUsage) },

  status: {
    run({ turns, models, liveConfig, store }, turn) {
      const { notices, address, agent, actor } = turn;
      const { model } = bindingOf(store, turn);
      const modelQueue = models.status().find(({ name }) => name === model)?.waiting ?? 0;
      const status = notices.status({ agent, model, modelQueue, ...turns.load(address.conversation.id) });
      return notice(actor.admin && liveConfig.refusal ? `${status}\n${notices.configRefused}` : status);
    },
  },

  whoami: {
    run: (_, { notices, actor, address: { channel, conversation } }) =>
      notice(notices.whoami({ ...conversation, account: actor.id, admin: actor.admin, channel: channel.name })),
  },

  model,
  models,
  config,
  usage,
  session,
  compact,
  auth,
  help: {
    run: (_, { notices }) => notice(commandNames.map((name) => `/${name} - ${notices.commands[name]}`).join("\n")),
  },
};

export const commandNames = Object.keys(table) as CommandName[];

export interface TypedCommand {
  name: string;
  /** Absent if there is none of that name. */
  command: Command | undefined;
  argument: string;
}

// A path such as /etc/hosts is not a command. Chinese keyboards type the full-width slash.
const COMMAND = /^\s*[/／]([a-z][\w-]{0,31})(?:\s+|$)/i;

/** Undefined for ordinary text. */
export function parseCommand(text: string): TypedCommand | undefined {
  const match = COMMAND.exec(text);
  const name = match?.[1]?.toLowerCase();
  if (!match || !name) return undefined;
  const command = Object.hasOwn(table, name) ? table[name as CommandName] : undefined;
  return { name, command, argument: text.slice(match[0].length).trim() };
}

export function routeOf({ command, argument }: TypedCommand): Route {
  if (command === table.steer && argument) return "steer";
  // Asking which model is in use changes nothing, so it need not wait.
  return command?.inOrder && (command !== model || argument) ? "command" : "instant";
}

export async function runCommand(gateway: Gateway, turn: LinkedTurn): Promise<TurnResult> {
  const { name = "", command, argument = "" } = parseCommand(textOf(turn.messages[0].event)) ?? {};
  if (command) return command.run(gateway, turn, argument);
  return { ...notice(turn.notices.unknownCommand(name)), reason: "unknown-command" };
}
