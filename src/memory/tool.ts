import { asTool } from "../tools/commands.ts";

const string = { type: "string" };

export const memoryTool = asTool(
  {
    name: "memory",
    description: "Remember what the user tells you, or search memories and documents.",
    parameters: {
      type: "object",
      properties: {
        action: { enum: ["add", "search", "get", "forget"], ...string },
        text: string,
        id: { type: "integer" },
        name: string,
        scope: { enum: ["user", "conversation", "session", "agent"], ...string },
        sensitive: { type: "boolean" },
      },
      required: ["action"],
    },
  },
  // The commands take more actions, scopes and keys than are worth their bytes in every prompt.
  ({ action, ...input }) => ({
    name: `channel.memory.${action ?? "list"}`,
    input: { query: input.text ?? null, ...input },
  }),
);
