import type { Command } from "commander";
import { type Define, JSON_REPORT } from "./define.ts";
import type { PeopleOptions } from "./people-actions.ts";

const actions = (): Promise<typeof import("./people-actions.ts")> => import("./people-actions.ts");
const ACCOUNT = ["<account>", "any of the person's accounts, as CHANNEL:ID"] as const;

export function definePeople(people: Command, { action, start }: Define): void {
  action<PeopleOptions>(
    people
      .command("list")
      .description("list people with their accounts, newest first")
      .argument("[search]", "part of an id or a name")
      .option("--channel <name>", "only those on this channel")
      .option(...JSON_REPORT),
    async (options, [search]) => (await actions()).list(search, options, start),
  );
  action<PeopleOptions>(
    people
      .command("export")
      .description("print all that is stored about a person, as JSON")
      .argument(...ACCOUNT),
    async (options, [account = ""]) => (await actions()).printExport(account, options, start),
  );
  action<PeopleOptions>(
    people
      .command("erase")
      .description("erase all that is stored about a person")
      .argument(...ACCOUNT)
      .option("--yes", "do it; without this, only show whom it would erase"),
    async (options, [account = ""]) => (await actions()).erase(account, options, start),
  );
  action<PeopleOptions>(
    people.command("compact").description("write the database anew, so that no fragment of erased text stays"),
    async (options) => (await actions()).compact(options, start),
  );
}
