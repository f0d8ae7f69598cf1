import type { Command } from "commander";
import type { CommandOptions } from "./commands.ts";
import { type Define, inPlace } from "./define.ts";

interface MemOptions extends CommandOptions {
  scope?: string;
  name?: string;
  pinned?: boolean;
  sensitive?: boolean;
  expires?: string;
  before?: string;
}

/** A number is a memory's id, and anything else a note's name. */
const which = (key = ""): object => (/^#?\d+$/.test(key) ? { id: key } : { name: key });

export function defineMem(mem: Command, { action, start }: Define): void {
  const define = (
    usage: string,
    description: string,
    inputOf: (words: string[]) => object | Promise<object>,
  ): Command => {
    const command = inPlace(mem.command(usage))
      .description(description)
      .option("-s, --scope <scope>", "user, conversation, session, channel, agent or global");
    action<MemOptions>(command, async (options, words) => {
      const { scope, name, pinned, sensitive, expires, before } = options;
      const input = { scope, name, pinned, sensitive, expires, before, ...(await inputOf(words)) };
      return (await import("./commands.ts")).invoke(`channel.memory.${command.name()}`, input, options, start);
    });
    return command;
  };
  const withMarks = (command: Command): Command =>
    command
      .option("--pinned", "recall it first")
      .option("--no-pinned", "do not")
      .option("--sensitive", "withhold it from agents whose policy does not allow it")
      .option("--no-sensitive", "do not")
      .option("--expires <when>", "such as 12h, 7d, 2030-03-01 or never");

  define("list [words...]", "list memories, or search them", (words) => ({ query: words.join(" ") })).option(
    "--before <id>",
    "only older ones",
  );
  define("get <id-or-name>", "print one", ([key]) => which(key));
  withMarks(
    define("set [text...]", "save one; without text, read standard input", async (words) => ({
      text: words.length > 0 || process.stdin.isTTY ? words.join(" ") : await Bun.stdin.text(),
    })).option("-n, --name <name>", "as the note of this name, which is read only on request"),
  );
  withMarks(
    define("patch <id-or-name> [text...]", "change one", ([key, ...words]) => ({
      ...which(key),
      text: words.join(" "),
    })),
  );
  define("forget <id-or-name>", "delete one", ([key]) => which(key));
  define("share <id-or-text...>", "publish one to everyone", (words) =>
    /^#?\d+$/.test(words.join(" ")) ? { id: words[0] } : { text: words.join(" ") },
  );
}
