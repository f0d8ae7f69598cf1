import { createReadStream } from "node:fs";
import { codeOf } from "../../runtime/errors.ts";
import { Unreadable } from "./job.ts";

/** The text as it is, but for its byte order mark and its kind of newline. */
export async function* readText(path: string): AsyncGenerator<string> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let afterReturn = false;
  try {
    for await (const chunk of createReadStream(path)) {
      const text = decoder.decode(chunk, { stream: true });
      // A chunk may end between CR and LF.
      yield (afterReturn && text.startsWith("\n") ? text.slice(1) : text).replace(/\r\n?/g, "\n");
      afterReturn = text.endsWith("\r");
    }
    yield decoder.decode();
  } catch (error) {
    throw codeOf(error) === "ERR_ENCODING_INVALID_ENCODED_DATA" ? new Unreadable("not-utf8") : error;
  }
}
