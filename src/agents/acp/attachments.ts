import type { Gateway } from "../../gateway.ts";
import type { MediaFailure, ReadAttachment } from "../../media/media.ts";
import type { Described } from "../../turn/attachments.ts";
import { label } from "../../turn/labels.ts";
import type { LinkedTurn } from "../../turn/turn.ts";

/** The file is there, and only Turnpike can make nothing more of it. */
const FOR_THE_AGENT_TO_TRY: readonly MediaFailure[] = [
  "unsupported",
  "damaged",
  "encrypted",
  "not-utf8",
  "no-text",
  "too-complex",
  "only-start",
  "no-transcriber",
];

/** An external agent has tools of its own, so it is also given the files themselves. */
export function withFiles({ hooks, media }: Gateway, turn: LinkedTurn, described: Described): Described {
  // Such a hook decides which words reach the agent, and the file would take them past it.
  if (hooks.has("messageReceived")) return described;
  const parts: Described["parts"] = new Map(described.parts);
  const passed: ReadAttachment["id"][] = [];
  for (const [attachment, part] of described.parts) {
    const { id, kind, name, quoted } = attachment;
    const { reading } = described.problems.find((problem) => problem.id === id) ?? attachment;
    const unread = reading.as === "nothing" && FOR_THE_AGENT_TO_TRY.includes(reading.failure);
    if (!(unread || reading.as === "document") || !media.open(turn.address.conversation.id, id)) continue;
    const text = unread ? `[${quoted ? "Quoted" : "Attached"} ${kind} ${id}: ${label(name)}]` : part.text;
    parts.set(attachment, { tag: "attachment", text, file: id });
    passed.push(id);
  }
  const problems = described.problems.filter(({ id }) => !passed.includes(id));
  return { ...described, parts, problems, anyUsable: described.anyUsable || passed.length > 0 };
}
