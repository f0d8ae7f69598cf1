import { basename } from "node:path";
import * as z from "zod";
import type { MediaKind } from "../contract/index.ts";
import type { Media } from "../media/media.ts";
import { asSendable, type Reply } from "../outbox/replies.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Turn } from "../turn/turn.ts";
import type { Arguments, Tool, ToolResult } from "./tool.ts";
import { fileIn } from "./workspace.ts";

/** What a tool may reach: only things of the turn's own conversation. */
export interface ToolContext {
  signal: AbortSignal;
  turn: Turn;
  media: Media;
  workspace: string | undefined;
  /** The size of a page of a document, the same as in the message that brought it. */
  pageBytes(): Promise<number>;
  /** Posts through the outbox, and says whether a hook let it. There is no recipient for a model to choose. */
  say(replies: Reply[]): Promise<boolean>;
}

const failed = (text: string): ToolResult => ({ text, failed: true });
// Small models write numbers as text, and fill in what they should leave out.
const number = z.coerce.number().int();
const text = z.string().nullish();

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

export const sendMessage: Tool<ToolContext> = {
  name: "send_message",
  source: "send_message",
  description: "Send a file, or a note while you work, to this chat. Not for your answer: just write that.",
  parameters: {
    type: "object",
    properties: {
      text: { type: "string" },
      attachment: { type: "integer", description: "An attachment's id" },
      file: { type: "string", description: "A path in the workspace" },
    },
  },
  run: checked(z.object({ text, attachment: number.nullish(), file: text }), async (input, context) => {
    const replies: Reply[] = input.text?.trim() ? [{ markdown: input.text }] : [];
    try {
      if (input.attachment) replies.push(sendable(input.attachment, context));
      if (input.file) replies.push(sendable(await keepFile(input.file, context), context));
    } catch (error) {
      return failed(`Nothing was sent: ${messageOf(error)}.`);
    }
    if (replies.length === 0) return failed("Give text, an attachment or a file.");
    return (await context.say(replies)) ? { text: "Queued for sending." } : failed("The operator's rules blocked it.");
  }),
};

/** Copied, so that what is sent is what was checked, whatever then happens in the workspace. */
async function keepFile(name: string, { workspace, turn, media }: ToolContext): Promise<number> {
  const path = workspace && (await fileIn(workspace, name, turn.config));
  if (!path) throw new Error("the workspace has no such file, and files outside it cannot be sent");
  const file = Bun.file(path);
  // A copy that could never be sent would still push older attachments out.
  checkSize(file.size, Math.max(0, ...Object.values(limitsOf(turn))));
  return media.keep(turn.address.conversation.id, basename(name), file);
}

/** Refuses what the platform would, while the model can still be told. */
function sendable(id: number, { media, turn }: ToolContext): Reply {
  const attachment = media.open(turn.address.conversation.id, id);
  if (!attachment) throw new Error(`this conversation has no attachment ${id}`);
  const limits = limitsOf(turn);
  checkSize(attachment.content.size, limits[asSendable(attachment, limits).type] ?? 0);
  return { attachment: id };
}

function limitsOf({ address }: Turn): Partial<Record<MediaKind, number>> {
  return address.channel.adapter.capabilities(address.conversation).media ?? {};
}

function checkSize(bytes: number, largest: number): void {
  if (largest === 0) throw new Error("this chat cannot be sent such files");
  if (bytes === 0) throw new Error("the file is empty");
  if (bytes > largest) throw new Error(`the file has ${bytes} bytes, and this chat takes at most ${largest}`);
}
