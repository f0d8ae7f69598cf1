import { asTool } from "../tools/commands.ts";

const string = { type: "string" };

export const remindTool = asTool(
  {
    name: "remind",
    description:
      "Send text at when (in 20m, tomorrow 9am, every day 18:00). With task, you do it then. No input lists.",
    parameters: {
      type: "object",
      properties: { when: string, text: string, task: { type: "boolean" }, cancel: string },
    },
  },
  // Small models fill in every key, with null or "" for those that they do not mean.
  ({ when, text, task, cancel }) => {
    if (!when && !text)
      return cancel
        ? { name: "channel.remind.cancel", input: { code: cancel } }
        : { name: "channel.remind.list", input: {} };
    const input = {
      when: when || undefined,
      text: text ?? "",
      task: String(task) === "true",
      replaces: cancel || undefined,
    };
    return { name: "channel.remind.set", input };
  },
);
