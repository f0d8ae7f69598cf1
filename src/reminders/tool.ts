import { asTool } from "../tools/commands.ts";

export const remindTool = asTool(
  { name: "remind", description: "remind", parameters: { type: "object", properties: {} } },
  (input) => ({ name: "channel.remind.list", input }),
);
