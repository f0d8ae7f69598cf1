import { type Call, type Command, type CommandResult, refuse } from "./command.ts";

/** Why this actor may not run the command here, whichever door they come by. */
export function obstacleTo(command: Command<unknown>, { actor, address, notices }: Call): CommandResult | undefined {
  if (command.adminOnly && !actor.admin) return refuse("admins-only", notices.adminsOnly);
  if (command.personOnly && actor.role !== undefined) return refuse("person-only", notices.personOnly);
  if (command.privateOnly && address.conversation.kind !== "private")
    return refuse("private-only", notices.privateOnly);
  return undefined;
}
