import type { Command } from "commander";
import { type Define, JSON_REPORT } from "./define.ts";
import type { SimulateOptions } from "./simulate-actions.ts";

const actions = (): Promise<typeof import("./simulate-actions.ts")> => import("./simulate-actions.ts");

export function defineSimulate(simulate: Command, { action, start }: Define): void {
  action<SimulateOptions>(
    simulate
      .command("message", { isDefault: true })
      .description("try one message; this is the default")
      .argument("<text...>")
      .option("-a, --agent <name>", "the agent (default: the first in the config)")
      .option("--channel <name>", "use the settings of a link on this channel")
      .option("--chat <id>", "this chat's link (default: the channel's own agent)")
      .option("--role <role>", "participant or admin; the agent is told, and no right follows")
      .option("--name <name>", "what the made-up person is called")
      .option("--group", "write in a group, not in private")
      .option("--no-mention", "in a group, do not address the bot")
      .option("--expect <verdict>", "exit 1 unless it ends so: replied, silent, blocked, ...")
      .option("--expect-text <text>", "exit 1 unless the answer contains this")
      .option(...JSON_REPORT),
    async (options, words) => (await actions()).tryMessage(words.join(" "), options, start),
  );
  action<SimulateOptions>(
    simulate
      .command("save")
      .description("save a scenario, in place of any of that name")
      .argument("<name>")
      .argument("[file]", "TOML or JSON; without it, read standard input"),
    async (options, [name = "", file]) => (await actions()).save(name, file, options, start),
  );
  action<SimulateOptions>(
    simulate
      .command("list")
      .description("list the saved scenarios")
      .option(...JSON_REPORT),
    async (options) => (await actions()).list(options, start),
  );
  action<SimulateOptions>(
    simulate.command("show").description("print a saved scenario, as JSON").argument("<name>"),
    async (options, [name = ""]) => (await actions()).show(name, options, start),
  );
  action<SimulateOptions>(
    simulate
      .command("run")
      .description("run a saved scenario")
      .argument("<name>")
      .option(...JSON_REPORT),
    async (options, [name = ""]) => (await actions()).run(name, options, start),
  );
  action<SimulateOptions>(
    simulate.command("remove").description("remove a saved scenario").argument("<name>"),
    async (options, [name = ""]) => (await actions()).remove(name, options, start),
  );
}
