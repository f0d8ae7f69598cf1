import type { Sender } from "../contract/index.ts";
import { oneLine, shorten } from "../runtime/text.ts";

export const LONGEST_QUOTE = 1000;
const LONGEST_LABEL = 80;
// "you" is our word for the agent.
const PLAIN_NAME = /^(?!you$)[\p{L}\p{N}][\p{L}\p{N}_.-]*$/iu;

/** Other people's words inside one of our lines, which they can neither close nor leave. */
export function quoted(text: string): string {
  return oneLine(JSON.stringify(text));
}

/** People choose their own names and their files', so any but a single plain word is quoted. */
export function label(name: string): string {
  const short = shorten(oneLine(name).replace(/[[\]]/g, ""), LONGEST_LABEL);
  return PLAIN_NAME.test(short) ? short : quoted(short);
}

export function nameOf(sender: Sender | undefined): string {
  return sender?.role === "self" ? "you" : label(sender?.name || sender?.id || "someone");
}
