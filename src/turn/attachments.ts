import type { InputPart } from "../agents/agent.ts";
import type { Media, ReadAttachment } from "../media/media.ts";
import { en } from "../notices/en.ts";
import { label } from "./labels.ts";

export interface Reader {
  media: Media;
  conversation: number;
  pageBytes: number;
  /** How many documents share that much room. */
  documents: number;
}

/** What the agent is told of one attachment. A short document goes in whole, and a long one by its first page. */
export async function describeAttachment(
  { id, kind, name, quoted, reading }: ReadAttachment,
  reader: Reader,
): Promise<InputPart> {
  const title = `${quoted ? "Quoted" : "Attached"} ${kind} ${id}: ${label(name)}`;
  switch (reading.as) {
    case "image":
      return { tag: "image", text: `[${title}]`, attachment: id };
    case "speech":
      return quoted
        ? { tag: "quote", text: `[${title}, which says: ${JSON.stringify(reading.text)}]` }
        : { tag: "said", text: `[Voice message] ${reading.text}` };
    case "nothing":
      return { tag: "context", text: `[${title}. You cannot use it: ${en.media[reading.failure]}.]` };
    case "document": {
      const { media, conversation, pageBytes, documents } = reader;
      const share = Math.max(100, Math.floor(pageBytes / documents));
      const start = await media.page(conversation, id, 1, share);
      const pages = Math.ceil(reading.textBytes / pageBytes);
      const shown = documents === 1 ? `Page 1 of ${start?.pages ?? pages}` : `The start of ${pages} pages`;
      const extent = start?.pages === 1 ? "" : `. ${shown}; read_attachment gives more`;
      const cut = reading.cut ? ". The file goes on past its last page" : "";
      return { tag: "attachment", text: `[${title}${extent}${cut}]\n${start?.text ?? ""}\n[End of ${kind} ${id}]` };
    }
  }
}
