import { asTool } from "../tools/commands.ts";

export const memoryTool = asTool(
  { name: "memory", description: "memory", parameters: { type: "object", properties: {} } },
  (input) => ({ name: "channel.memory.list", input }),
);
