import * as z from "zod";
import type { Gateway } from "../gateway.ts";
import type { Media } from "../media/media.ts";
import type { Reply } from "../outbox/replies.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import { addressedInput, sendToChat } from "./send.ts";
import type { Arguments, Tool, ToolResult } from "./tool.ts";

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

const failed = (text: string): ToolResult => ({ text, failed: true });
// Small models write numbers as text.
const number = z.coerce.number().int();

function checked<Input>(
  schema: z.ZodType<Input>,
  run: (input: Input, context: ToolContext) => Promise<ToolResult>,
): Tool<ToolContext>["run"] {
  return async (input: Arguments, context) => {
    const parsed = schema.safeParse(input);
    return parsed.success ? run(parsed.data, context) : failed(z.prettifyError(parsed.error));
  };
}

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
  run: checked(z.object({ id: number, page: number.nullish() }), async ({ id, page }, { media, turn, pageBytes }) => {
    const read = await media.page(turn.address.conversation.id, id, Math.max(1, page ?? 1), await pageBytes());
    if (!read) return failed(`This conversation has no document ${id}.`);
    if (read.page > read.pages) return failed(`Document ${id} has only ${read.pages} pages.`);
    return { text: `[Page ${read.page} of ${read.pages}]\n${read.text}` };
  }),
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
  run: checked(addressedInput, sendToChat),
};

/** Only a chat that has outlets is offered a choice among them. */
export function sendMessageTo(labels: string[]): Tool<ToolContext> {
  if (labels.length === 0) return sendMessage;
  const to = { type: "string", enum: labels, description: "Another chat to send to instead, only if asked to" };
  return { ...sendMessage, parameters: { type: "object", properties: { ...SENT, to } } };
}
