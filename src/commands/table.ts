import type { Route } from "../inbox/messages.ts";
import type { Notices } from "../notices/index.ts";
import type { Family } from "./command.ts";

export type CommandName = keyof Notices["commands"];

const basics = (): Promise<typeof import("./basics.ts")> => import("./basics.ts");
const sessions = (): Promise<typeof import("./session.ts")> => import("./session.ts");
const settings = (): Promise<typeof import("./settings.ts")> => import("./settings.ts");

/** Every command, for all doors. Each family loads when it is first used. */
const table: Record<CommandName | "send", () => Promise<Family>> = {
  start: async () => (await basics()).start,
  new: async () => (await sessions()).newSession,
  stop: async () => (await basics()).stop,
  steer: async () => (await basics()).steer,
  status: async () => (await basics()).status,
  whoami: async () => (await import("./identity.ts")).whoami,
  memory: async () => (await import("./memory.ts")).memory,
  remind: async () => (await import("./remind.ts")).remind,
  identity: async () => (await import("./identity.ts")).identity,
  model: async () => (await settings()).model,
  models: async () => (await settings()).models,
  config: async () => (await settings()).config,
  usage: async () => (await settings()).usage,
  session: async () => (await sessions()).session,
  compact: async () => (await sessions()).compact,
  auth: async () => (await import("./auth.ts")).auth,
  access: async () => (await import("./access.ts")).access,
  availability: async () => (await import("./availability.ts")).availability,
  help: async () => (await basics()).help,
  send: async () => (await import("./send.ts")).send,
};

export const familyNames = Object.keys(table);

/** Those that can be typed in a chat. */
export const commandNames = familyNames.filter((name): name is CommandName => name !== "send");

export async function familyOf(name: string): Promise<Family | undefined> {
  return Object.hasOwn(table, name) ? table[name as CommandName]() : undefined;
}

export interface SlashCommand {
  name: string;
  argument: string;
}

// A path such as /etc/hosts is not a command. Chinese keyboards type the full-width slash.
const COMMAND = /^\s*[/／]([a-z][\w-]{0,31})(?:\s+|$)/i;

/** Undefined for ordinary text. */
export function parseCommand(text: string): SlashCommand | undefined {
  const match = COMMAND.exec(text);
  const name = match?.[1]?.toLowerCase();
  return match && name ? { name, argument: text.slice(match[0].length).trim() } : undefined;
}

/** Commands are answered at once, but for those that must take effect between the messages around them. */
export function routeOf({ name, argument }: SlashCommand): Route {
  if (name === "steer" && argument) return "steer";
  return name === "new" || name === "compact" || (name === "model" && argument) ? "command" : "instant";
}
