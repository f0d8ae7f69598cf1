import type { InputPart, UserEntry } from "../agents/agent.ts";
import type { Part, Sender } from "../contract/index.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { Turn } from "./turn.ts";

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const LONGEST_QUOTE = 1000;

/** What the agent is told of a turn. Whatever changes between turns goes here, so the prompt before it stays cached. */
export function describeTurn({ messages, actor, config }: Turn): UserEntry {
  const from = actor.name ? `, from ${nameOf(actor)}` : "";
  const parts: InputPart[] = [
    { tag: "context", text: `[${localTime(messages[0].receivedAt, config.server.timezone)}${from}]` },
  ];
  for (const { event } of messages) {
    if (event.quote) {
      const author = event.quote.sender?.role === "self" ? "you" : nameOf(event.quote.sender);
      const quoted = JSON.stringify(shorten(describeParts(event.quote.parts), LONGEST_QUOTE));
      parts.push({ tag: "quote", text: `[Quoting ${author}: ${quoted}]` });
    }
    parts.push({ tag: "said", text: describeParts(event.parts) || "[no words, only a mention]" });
  }
  return { role: "user", parts };
}

function localTime(moment: number, timezone: string = Temporal.Now.timeZoneId()): string {
  const time = Temporal.Instant.fromEpochMilliseconds(moment).toZonedDateTimeISO(timezone);
  const clock = time.toPlainTime().toString({ smallestUnit: "minute" });
  return `${WEEKDAYS[time.dayOfWeek - 1]} ${time.toPlainDate()} ${clock} ${time.offset}`;
}

// People choose their own names, which must not close the bracket and pass for our words.
function label(text: string): string {
  return shorten(oneLine(text).replace(/[[\]]/g, ""), 80);
}

function nameOf(sender: Sender | undefined): string {
  return label(sender?.name ?? "someone");
}

function describeParts(parts: Part[]): string {
  return parts.map(describePart).join("\n").trim();
}

function describePart(part: Part): string {
  switch (part.type) {
    case "text":
    case "card":
      return part.text;
    case "location":
      return `[Location: ${part.latitude}, ${part.longitude}${part.label ? `, ${label(part.label)}` : ""}]`;
    case "unsupported":
      return `[Something you cannot open: ${label(part.description)}]`;
    default:
      return (
        part.transcript ?? `[Attached ${part.type}${part.name ? ` ${label(part.name)}` : ""}, which you cannot open]`
      );
  }
}
