import type { Gateway } from "../gateway.ts";
import type { Media } from "../media/media.ts";
import type { Reply } from "../outbox/replies.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import type { Tool } from "./tool.ts";

/** What a tool may reach: only things of the turn's own conversation. */
export interface ToolContext {
  signal: AbortSignal;
  gateway: Gateway;
  turn: LinkedTurn;
  media: Media;
  workspace: string | undefined;
  /** The size of a page of a document, the same as in the message that brought it. */
  pageBytes(): Promise<number>;
  /** Posts through the outbox, and says whether a hook let it. There is no recipient for a model to choose. */
  say(replies: Reply[]): Promise<boolean>;
}

const calls = (): Promise<typeof import("./built-in-calls.ts")> => import("./built-in-calls.ts");

export const readAttachment: Tool<ToolContext> = {
  name: "read_attachment",
  source: "read_attachment",
  readOnly: true,
  description: "Read one page of an attached document.",
  parameters: {
    type: "object",
    properties: { id: { type: "integer" }, page: { type: "integer" } },
    required: ["id", "page"],
  },
  run: async (input, context) => (await calls()).readPage(input, context),
};

const SENT = {
  text: { type: "string" },
  attachment: { type: "integer", description: "An attachment's id" },
  file: { type: "string", description: "A path in the workspace" },
};

export const sendMessage: Tool<ToolContext> = {
  name: "send_message",
  source: "send_message",
  description: "Send a file, or a note while you work, to this chat. Not for your answer: just write that.",
  parameters: { type: "object", properties: SENT },
  run: async (input, context) => (await calls()).send(input, context),
};

/** Only a chat that has outlets is offered a choice among them. */
export function sendMessageTo(labels: string[]): Tool<ToolContext> {
  if (labels.length === 0) return sendMessage;
  const to = { type: "string", enum: labels, description: "Another chat to send to instead, only if asked to" };
  return { ...sendMessage, parameters: { type: "object", properties: { ...SENT, to } } };
}
