import type { Listed, Output, Prepared } from "../commands/typed.ts";
import type { ToolContext } from "./built-in.ts";
import type { Previewing } from "./holds.ts";
import type { Arguments, Tool, ToolResult, ToolSpec } from "./tool.ts";

const typed = (): Promise<typeof import("../commands/typed.ts")> => import("../commands/typed.ts");

type CommandOf = (input: Arguments) => { name: string; input: unknown };

/** The last words of the commands that only read. */
const READS = /\.(list|get|search|show|accounts|status|whoami|help|models|usage)$/;

async function prepare(
  { name, input }: ReturnType<CommandOf>,
  { gateway, turn }: ToolContext,
): Promise<Prepared | Output> {
  return (await typed()).prepare(gateway, { ...turn, door: "agent" }, name, input);
}

/** A tool that stands for commands of the table, and so has their checks and no more than the actor's rights. */
export function asTool(spec: ToolSpec, commandOf: CommandOf): Tool<ToolContext> & Previewing {
  return {
    ...spec,
    source: spec.name,
    async narrow(input, context) {
      const prepared = await prepare(commandOf(input), context);
      return { tool: { ...this, readOnly: "run" in prepared && READS.test(prepared.name) }, input };
    },
    async needsConfirmation(input, context) {
      const prepared = await prepare(commandOf(input), context);
      return "run" in prepared && prepared.needsConfirmation;
    },
    async effectOf(input, context) {
      const prepared = await prepare(commandOf(input), context);
      return "run" in prepared ? prepared.effect : undefined;
    },
    async run(input, context) {
      const prepared = await prepare(commandOf(input), context);
      const { ok, text } = "run" in prepared ? await prepared.run() : prepared;
      return { text, failed: !ok };
    },
  };
}

const COMMAND: ToolSpec = {
  name: "command",
  description: "Run one of the bot's commands. Without a name, list them.",
  parameters: { type: "object", properties: { name: { type: "string" }, input: { type: "object" } } },
};

/** By itself it only lists. A call that names a command becomes a call of that command. */
export const commandTool: Tool<ToolContext> = {
  ...COMMAND,
  source: COMMAND.name,
  readOnly: true,
  run: (_, context) => list(context),
  async narrow(given, context) {
    if (!given.name || given.name === "list") return { tool: commandTool, input: given };
    const prepared = await prepare({ name: String(given.name), input: given.input }, context);
    if (!("run" in prepared))
      return { tool: { ...commandTool, run: async () => ({ text: prepared.text, failed: true }) }, input: given };
    const { name } = prepared;
    const tool = { ...asTool(COMMAND, (input) => ({ name, input })), source: name, readOnly: READS.test(name) };
    return { tool, input: prepared.input as Arguments };
  },
};

/** A line each, since whole schemas would not fit a small context. */
async function list({ gateway, turn }: ToolContext): Promise<ToolResult> {
  const line = ({ name, description, input }: Listed): string => {
    const { properties = {}, required = [] } = input as { properties?: object; required?: string[] };
    const keys = Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    return `${name}${keys.length > 0 ? `(${keys.join(", ")})` : ""}: ${description}`;
  };
  const listed = await (await typed()).listCommands(gateway, { ...turn, door: "agent" });
  return { text: listed.map(line).join("\n") };
}
