import type { InputPart } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import type { ReadAttachment } from "../media/media.ts";
import { en } from "../notices/en.ts";
import { label, quoted } from "./labels.ts";
import { bindingOf } from "./sessions.ts";
import type { LinkedTurn } from "./turn.ts";

const SMALLEST_SHARE_BYTES = 100;

export interface Described {
  parts: Map<ReadAttachment, InputPart>;
  /** Those that the chat is to be told about, each with the failure as its reading. */
  problems: ReadAttachment[];
}

/** What the agent is told of a turn's attachments. Its documents share one page's room: a longer one gives its start. */
export async function describeAttachments(
  gateway: Gateway,
  turn: LinkedTurn,
  attachments: ReadAttachment[],
  pageBytes: () => Promise<number>,
): Promise<Described> {
  const conversation = turn.address.conversation.id;
  const documents = attachments.filter(({ reading }) => reading.as === "document").length;
  const problems: ReadAttachment[] = [];

  const describeDocument = async (attachment: ReadAttachment, cut: boolean): Promise<string> => {
    const { id, kind } = attachment;
    const room = await pageBytes();
    const share = Math.max(SMALLEST_SHARE_BYTES, Math.floor(room / documents));
    const start = await gateway.media.page(conversation, id, 1, share);
    let extent = cut ? ". The file goes on past its last page" : "";
    if (start && start.pages > 1) {
      const shown = documents === 1 ? `Page 1 of ${start.pages}` : "Only its start";
      const readsOn = canReadOn(gateway, turn);
      extent = readsOn ? `. ${shown}; read_attachment gives more${extent}` : ". Only its start; you cannot read more";
      if (!readsOn) problems.push({ ...attachment, reading: { as: "nothing", failure: "only-start" } });
    }
    return `[${titleOf(attachment)}${extent}]\n${start?.text ?? ""}\n[End of ${kind} ${id}]`;
  };

  const describe = async (attachment: ReadAttachment): Promise<InputPart> => {
    const { id, reading } = attachment;
    const title = titleOf(attachment);
    switch (reading.as) {
      case "image":
        return { tag: "image", text: `[${title}]`, attachment: id };
      case "speech":
        return attachment.quoted
          ? { tag: "quote", text: `[${title}, which says: ${quoted(reading.text)}]` }
          : { tag: "said", text: `[Voice message] ${reading.text}` };
      case "document":
        return { tag: "attachment", text: await describeDocument(attachment, reading.cut === true) };
      case "nothing":
        problems.push(attachment);
        return { tag: "context", text: `[${title}. You cannot use it: ${en.media[reading.failure]}.]` };
    }
  };

  const parts: Described["parts"] = new Map();
  for (const attachment of attachments) parts.set(attachment, await describe(attachment));
  return { parts, problems };
}

function titleOf({ id, kind, name, quoted }: ReadAttachment): string {
  return `${quoted ? "Quoted" : "Attached"} ${kind} ${id}: ${label(name)}`;
}

function canReadOn({ store, models }: Gateway, turn: LinkedTurn): boolean {
  const { model } = bindingOf(store, turn);
  const offered = turn.config.agents.get(turn.agent)?.tools.includes("read_attachment") === true;
  return offered && models.status().find(({ name }) => name === model)?.tools !== false;
}
