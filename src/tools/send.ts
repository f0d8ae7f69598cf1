import { basename } from "node:path";
import * as z from "zod";
import type { MediaKind } from "../contract/index.ts";
import { asSendable, type Reply } from "../outbox/replies.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Turn } from "../turn/turn.ts";
import type { ToolContext } from "./built-in.ts";
import type { ToolResult } from "./tool.ts";
import { fileIn } from "./workspace.ts";

type Reach = Pick<ToolContext, "turn" | "media" | "workspace" | "say">;

const failed = (text: string): ToolResult => ({ text, failed: true });

// Small models write numbers as text, and fill in what they should leave out.
export const sendInput = z.object({
  text: z.string().nullish(),
  attachment: z.coerce.number().int().nullish(),
  file: z.string().nullish(),
});

/** Posts to the turn's own conversation. There is no recipient for a model to choose. */
export async function sendToChat(input: z.output<typeof sendInput>, reach: Reach): Promise<ToolResult> {
  const replies: Reply[] = input.text?.trim() ? [{ markdown: input.text }] : [];
  try {
    if (input.attachment) replies.push(sendable(input.attachment, reach));
    if (input.file) replies.push(sendable(await keepFile(input.file, reach), reach));
  } catch (error) {
    return failed(`Nothing was sent: ${messageOf(error)}.`);
  }
  if (replies.length === 0) return failed("Give text, an attachment or a file.");
  return (await reach.say(replies)) ? { text: "Queued for sending." } : failed("The operator's rules blocked it.");
}

/** Copied, so that what is sent is what was checked, whatever then happens in the workspace. */
async function keepFile(name: string, { workspace, turn, media }: Reach): Promise<number> {
  const path = workspace && (await fileIn(workspace, name, turn.config));
  if (!path) throw new Error("the workspace has no such file, and files outside it cannot be sent");
  const file = Bun.file(path);
  // A copy that could never be sent would still push older attachments out.
  checkSize(file.size, Math.max(0, ...Object.values(limitsOf(turn))));
  return media.keep(turn.address.conversation.id, basename(name), file);
}

/** Refuses what the platform would, while the model can still be told. */
function sendable(id: number, { media, turn }: Reach): Reply {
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
