import type { Sender } from "../contract/index.ts";
import { oneLine, shorten } from "../runtime/text.ts";

/** People choose their own names and their files', which must not close a bracket and pass for our words. */
export function label(text: string): string {
  return shorten(oneLine(text).replace(/[[\]]/g, ""), 80);
}

export function nameOf(sender: Sender | undefined): string {
  return sender?.role === "self" ? "you" : label(sender?.name ?? sender?.id ?? "someone");
}
