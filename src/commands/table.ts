import { type Route, textOf } from "../inbox/messages.ts";
import type { Notices } from "../notices/index.ts";
import { endSession } from "../turn/sessions.ts";
import { type LinkedTurn, notice, type TurnResult } from "../turn/turn.ts";
import type { Command, CommandServices } from "./command.ts";

export type CommandName = keyof Notices["commands"];

const table: Record<CommandName, Command> = {
  start: { run: (_, { notices }) => notice(notices.greeting) },

  new: {
    inOrder: true,
    run: ({ store }, { notices, address, agent }) => ({
      ...notice(notices.newSession),
      write: () => endSession(store, address.conversation.id, agent),
    }),
  },

  stop: {
    run: async ({ turns }, turn) =>
      notice((await turns.stop(turn)) ? turn.notices.stopped : turn.notices.nothingToStop),
  },

  status: {
    run({ turns, models, liveConfig }, { notices, config, address, agent, actor }) {
      const model = config.agents.get(agent)?.model;
      const modelQueue = models.status().find(({ name }) => name === model)?.waiting ?? 0;
      const status = notices.status({ agent, model, modelQueue, ...turns.load(address.conversation.id) });
      return notice(actor.admin && liveConfig.refusal ? `${status}\n${notices.configRefused}` : status);
    },
  },

  whoami: {
    run: (_, { notices, actor, address: { channel, conversation } }) =>
      notice(notices.whoami({ ...conversation, account: actor.id, admin: actor.admin, channel: channel.name })),
  },

  help: {
    run: (_, { notices }) => notice(commandNames.map((name) => `/${name} - ${notices.commands[name]}`).join("\n")),
  },
};

export const commandNames = Object.keys(table) as CommandName[];

// A path such as /etc/hosts is not a command. Chinese keyboards type the full-width slash.
const COMMAND = /^\s*[/／]([a-z][\w-]{0,31})(?:\s+|$)/i;

function parse(text: string): { name: string; command: Command | undefined; argument: string } | undefined {
  const match = COMMAND.exec(text);
  const name = match?.[1]?.toLowerCase();
  if (!match || !name) return undefined;
  const command = Object.hasOwn(table, name) ? table[name as CommandName] : undefined;
  return { name, command, argument: text.slice(match[0].length).trim() };
}

/** The route of a command, known or not, or undefined for ordinary text. */
export function commandRoute(text: string): Route | undefined {
  const parsed = parse(text);
  return parsed && (parsed.command?.inOrder ? "command" : "instant");
}

export async function runCommand(services: CommandServices, turn: LinkedTurn): Promise<TurnResult> {
  const { name = "", command, argument = "" } = parse(textOf(turn.messages[0].event)) ?? {};
  if (command) return command.run(services, turn, argument);
  return { ...notice(turn.notices.unknownCommand(name)), reason: "unknown-command" };
}
