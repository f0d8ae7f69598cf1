// Preloaded into the command line, which then prints its commands and runs none. Asking each for --help takes seconds.
import { Command } from "commander";

const under = (parent, path) =>
  parent.commands.flatMap((command) => {
    const words = [...path, command.name()];
    const own = { name: words.join(" "), options: command.options.map(({ long }) => long) };
    return [...(command.commands.length === 0 || own.options.length > 0 ? [own] : []), ...under(command, words)];
  });

Command.prototype.parseAsync = async function () {
  console.log(JSON.stringify(under(this, [])));
  return this;
};
