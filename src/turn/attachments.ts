import type { InputPart } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import type { ReadAttachment, Reading } from "../media/media.ts";
import { en } from "../notices/en.ts";
import { label, quoted } from "./labels.ts";
import { bindingOf } from "./sessions.ts";
import { type LinkedTurn, placeOf } from "./turn.ts";

const SMALLEST_SHARE_BYTES = 100;

export interface Described {
  parts: Map<ReadAttachment, InputPart>;
  /** Those that cannot be used, or only in part, each with the failure as its reading. The chat is to be told. */
  problems: ReadAttachment[];
  anyUsable: boolean;
  /** Which hook failed on the words of one, if one did. */
  hookFailure?: string;
}

/** What the agent is told of a turn's attachments. Its documents share one page's room: a longer one gives its start. */
export async function describeAttachments(
  gateway: Gateway,
  turn: LinkedTurn,
  attachments: ReadAttachment[],
  pageBytes: () => Promise<number>,
): Promise<Described> {
  const { media, hooks } = gateway;
  const conversation = turn.address.conversation.id;
  const documents = attachments.filter(({ reading }) => reading.as === "document").length;
  const described: Described = { parts: new Map(), problems: [], anyUsable: false };

  const unusable = (attachment: ReadAttachment, reading: Reading & { as: "nothing" }): InputPart => {
    described.problems.push({ ...attachment, reading });
    return { tag: "context", text: `[${titleOf(attachment)}. You cannot use it: ${en.media[reading.failure]}.]` };
  };

  const pastHooks = async (
    attachment: ReadAttachment,
    words: { kind: "transcript" | "document"; text: string },
    asPart: (text: string) => InputPart,
  ): Promise<InputPart> => {
    const hooked = await hooks.run("messageReceived", { ...placeOf(turn), ...words, attachment: attachment.name });
    if ("event" in hooked) return asPart(hooked.event.text);
    if (hooked.failed) described.hookFailure = hooked.cancelled;
    // A hook that a shutdown has ended gave no verdict.
    if (!hooked.failed || turn.signal.reason !== "shutdown") await media.withhold(attachment.id);
    return unusable(attachment, { as: "nothing", failure: "withheld", detail: hooked.cancelled });
  };

  const describeDocument = async (attachment: ReadAttachment, cut: boolean): Promise<InputPart> => {
    const { id, kind } = attachment;
    const room = await pageBytes();
    const share = Math.max(SMALLEST_SHARE_BYTES, Math.floor(room / documents));
    const start = await media.page(conversation, id, 1, share);
    return pastHooks(attachment, { kind: "document", text: start?.text ?? "" }, (text) => {
      let extent = cut ? ". The file goes on past its last page" : "";
      if (start && start.pages > 1) {
        const shown = documents === 1 ? `Page 1 of ${start.pages}` : "Only its start";
        const readsOn = canReadOn(gateway, turn);
        extent = readsOn ? `. ${shown}; read_attachment gives more${extent}` : ". Only its start; you cannot read more";
        if (!readsOn) described.problems.push({ ...attachment, reading: { as: "nothing", failure: "only-start" } });
      }
      return { tag: "attachment", text: `[${titleOf(attachment)}${extent}]\n${text}\n[End of ${kind} ${id}]` };
    });
  };

  const describe = async (attachment: ReadAttachment): Promise<InputPart> => {
    const { id, reading } = attachment;
    const title = titleOf(attachment);
    switch (reading.as) {
      case "image":
        return { tag: "image", text: `[${title}]`, attachment: id };
      case "speech":
        return pastHooks(attachment, { kind: "transcript", text: reading.text }, (text) =>
          attachment.quoted
            ? { tag: "quote", text: `[${title}, which says: ${quoted(text)}]` }
            : { tag: "said", text: `[Voice message] ${text}` },
        );
      case "document":
        return describeDocument(attachment, reading.cut === true);
      case "nothing":
        return unusable(attachment, reading);
    }
  };

  for (const attachment of attachments) {
    const part = await describe(attachment);
    described.parts.set(attachment, part);
    described.anyUsable ||= part.tag !== "context";
  }
  return described;
}

function titleOf({ id, kind, name, quoted }: ReadAttachment): string {
  return `${quoted ? "Quoted" : "Attached"} ${kind} ${id}: ${label(name)}`;
}

function canReadOn({ store, models }: Gateway, turn: LinkedTurn): boolean {
  const { model } = bindingOf(store, turn);
  const offered = turn.config.agents.get(turn.agent)?.tools.includes("read_attachment") === true;
  return offered && models.status().find(({ name }) => name === model)?.tools !== false;
}
