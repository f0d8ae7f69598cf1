import { type CallToolResult, Server, type Tool } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { familyNames, familyOf } from "../commands/table.ts";
import type { Output } from "../commands/typed.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import { VERSION } from "../runtime/version.ts";
import { askAsAgent } from "./commands.ts";
import { isAgents } from "./define.ts";

/** The whole table, by the commands' typed names. An agent lists tools once, so rights are checked only at each call. */
async function toolsByCommand(): Promise<Map<string, Tool>> {
  const tools = new Map<string, Tool>();
  for (const family of familyNames) {
    for (const [verb, { description, input }] of Object.entries((await familyOf(family)) ?? {})) {
      const { $schema: _, ...schema } = z.toJSONSchema(input, { io: "input", unrepresentable: "any" });
      const words = [family, verb].filter(Boolean);
      // Models' APIs take no dot in a tool's name.
      tools.set(words.join("."), { name: words.join("_"), description, inputSchema: schema as Tool["inputSchema"] });
    }
  }
  return tools;
}

async function call(name: string | undefined, input: unknown): Promise<CallToolResult> {
  const { ok, text } =
    name === undefined
      ? { ok: false, text: "There is no such tool." }
      : await askAsAgent<Output>("invoke", { name, input }).catch((error) => ({ ok: false, text: messageOf(error) }));
  return { content: [{ type: "text", text }], isError: !ok };
}

/** Offers the command table, on standard input and output, to the external agent that has started this process. */
export async function serveMcp(): Promise<void> {
  if (!isAgents()) throw new OperatorError("Only an external agent that Turnpike has started can use this.");
  const tools = await toolsByCommand();
  const commands = new Map(tools.entries().map(([command, { name }]) => [name, command]));
  serveStdio(() => {
    const server = new Server({ name: "turnpike", version: VERSION }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", () => ({ tools: [...tools.values()] }));
    server.setRequestHandler("tools/call", ({ params }) => call(commands.get(params.name), params.arguments));
    return server;
  });
}
