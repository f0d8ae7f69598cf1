import type { Listed, Output, Prepared } from "../commands/typed.ts";
import type { ToolContext } from "./built-in.ts";
import type { Arguments, Tool, ToolResult, ToolSpec } from "./tool.ts";

const typed = (): Promise<typeof import("../commands/typed.ts")> => import("../commands/typed.ts");

/** A tool that stands for commands of the table, and so has their checks and no more than the actor's rights. */
export function asTool(
  spec: ToolSpec,
  commandOf: (input: Arguments) => { name: string; input: unknown },
): Tool<ToolContext> {
  const prepare = async (given: Arguments, { gateway, turn }: ToolContext): Promise<Prepared | Output> => {
    const { name, input } = commandOf(given);
    return (await typed()).prepare(gateway, { ...turn, door: "agent" }, name, input);
  };
  return {
    ...spec,
    source: spec.name,
    async needsConfirmation(input, context) {
      const prepared = await prepare(input, context);
      return "run" in prepared && prepared.needsConfirmation;
    },
    async run(input, context) {
      const prepared = await prepare(input, context);
      const { ok, text } = "run" in prepared ? await prepared.run() : prepared;
      return { text, failed: !ok };
    },
  };
}

const invoking = asTool(
  {
    name: "command",
    description: "Run one of the bot's commands. Without a name, list them.",
    parameters: { type: "object", properties: { name: { type: "string" }, input: { type: "object" } } },
  },
  ({ name, input }) => ({ name: String(name), input }),
);

export const commandTool: Tool<ToolContext> = {
  ...invoking,
  run: (input, context) => (input.name && input.name !== "list" ? invoking.run(input, context) : list(context)),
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
