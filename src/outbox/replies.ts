import type { Capabilities, Destination, TextLimit } from "../contract/index.ts";
import { renderMarkdown, splitPlain } from "./markup/render.ts";

/** A model's Markdown, or words of our own, which may hold names and are never parsed. */
export type Reply = { markdown: string } | { plain: string };

export interface ReplyPart {
  markup: string | null;
  plain: string;
}

/** An address as an adapter sees it, without the channel or the store's own ids. */
export function destinationOf({ conversation: { chat, thread, kind, title }, inReplyTo }: Destination): Destination {
  return { conversation: { chat, thread, kind, title }, inReplyTo };
}

// Any part may have to carry a mark: that of a possible repeat, or of an unfinished draft.
const ROOM_FOR_MARK = 32;

export function partLimit({ textLimit }: Capabilities): TextLimit {
  return { ...textLimit, size: Math.max(textLimit.size - ROOM_FOR_MARK, Math.ceil(textLimit.size / 2)) };
}

export function renderReply(reply: Reply, capabilities: Capabilities): ReplyPart[] {
  const limit = partLimit(capabilities);
  if ("markdown" in reply) return renderMarkdown(reply.markdown, capabilities.dialect, limit);
  return splitPlain(reply.plain, limit).map((plain) => ({ markup: null, plain }));
}
