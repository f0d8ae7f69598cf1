import type { Attachment, Button, Capabilities, Destination, TextLimit } from "../contract/index.ts";
import { renderMarkdown, splitPlain } from "./markup/render.ts";

/** A model's Markdown, or words of our own, which may hold names and are never parsed. */
export type Words = { markdown: string } | { plain: string; buttons?: Button[] };

/** Words, or the id of one of the conversation's attachments. */
export type Reply = Words | { attachment: number };

export interface ReplyPart {
  markup: string | null;
  plain: string;
  buttons?: Button[];
  attachment?: number;
}

/** An address as an adapter sees it, without the channel or the store's own ids. */
export function destinationOf({ conversation: { chat, thread, kind, title }, inReplyTo }: Destination): Destination {
  return { conversation: { chat, thread, kind, title }, inReplyTo };
}

/** What a platform does not take as its own kind, at that size, goes as a file. */
export function asSendable(attachment: Attachment, media: Capabilities["media"]): Attachment {
  const fits = attachment.content.size <= (media?.[attachment.type] ?? -1);
  return fits || media?.file === undefined ? attachment : { ...attachment, type: "file" };
}

// Any part may have to carry a mark: that of a possible repeat, or of an unfinished draft.
const ROOM_FOR_MARK = 32;
// Under an allowance it may also have to say that more is waiting.
const ROOM_FOR_TWO_MARKS = 112;

export function partLimit({ textLimit, allowance }: Capabilities): TextLimit {
  const room = allowance ? ROOM_FOR_TWO_MARKS : ROOM_FOR_MARK;
  return { ...textLimit, size: Math.max(textLimit.size - room, Math.ceil(textLimit.size / 2)) };
}

export function renderReply(reply: Reply, capabilities: Capabilities): ReplyPart[] {
  if ("attachment" in reply) return [{ markup: null, plain: "", attachment: reply.attachment }];
  const limit = partLimit(capabilities);
  if ("markdown" in reply) return renderMarkdown(reply.markdown, capabilities.dialect, limit);
  const parts = splitPlain(reply.plain, limit);
  const buttons = capabilities.buttons ? reply.buttons : undefined;
  return parts.map((plain, index) => ({
    markup: null,
    plain,
    buttons: index === parts.length - 1 ? buttons : undefined,
  }));
}
