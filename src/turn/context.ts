import type { InputPart, UserEntry } from "../agents/agent.ts";
import type { MessageEvent, Part } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { type Heard, heardSince } from "../inbox/heard.ts";
import { type StoredMessage, textOf } from "../inbox/messages.ts";
import type { ReadAttachment } from "../media/media.ts";
import { localMinute } from "../runtime/calendar.ts";
import { shorten } from "../runtime/text.ts";
import { describeAttachment } from "./attachments.ts";
import { label, nameOf } from "./labels.ts";
import { type LinkedTurn, placeOf } from "./turn.ts";

const LONGEST_QUOTE = 1000;

/** A message's words as the hooks left them. */
export interface Said {
  message: StoredMessage;
  text: string;
  quote?: string;
}

export interface Context {
  /** Messages that a hook cancelled are left out. */
  said: Said[];
  cancelled?: string;
  heard: InputPart[];
  /** The last row of what was heard that this turn has dealt with. */
  heardUntil: number | undefined;
}

/** All the words that a turn brings, before anything is downloaded for it. */
export async function gatherContext(
  gateway: Gateway,
  turn: LinkedTurn,
  heardAfter: number,
  roomBytes: () => Promise<number>,
): Promise<Context> {
  const { hooks } = gateway;
  const context: Context = { said: [], heard: [], heardUntil: undefined };
  for (const message of turn.messages.filter(({ route }) => route !== "resume")) {
    const { parts, quote } = message.event;
    const hooked = await hooks.run("messageReceived", {
      ...placeOf(turn),
      text: wordsOf(parts),
      quote: quote && wordsOf(quote.parts),
    });
    if ("cancelled" in hooked) context.cancelled = hooked.cancelled;
    else context.said.push({ message, text: hooked.event.text, quote: hooked.event.quote });
  }

  const heard = heardSince(gateway, turn.address.conversation.id, heardAfter);
  context.heardUntil = heard.at(-1)?.id;
  let room = heard.length > 0 ? await roomBytes() : 0;
  const kept = new Map<Heard, InputPart>();
  // What was injected comes first for the room, and then the newest talk.
  for (const item of heard.toReversed().sort((a, b) => Number(b.injected) - Number(a.injected))) {
    if (room <= 0) break;
    const hooked = await hooks.run("messageReceived", {
      ...placeOf(turn),
      sender: { ...item.sender, admin: false },
      text: item.text,
    });
    if ("cancelled" in hooked) continue;
    const how = item.injected ? "For your information, from" : "Said earlier in the chat, not to you, by";
    const text = `[${how} ${nameOf(item.sender)}: ${JSON.stringify(hooked.event.text)}]`;
    room -= Buffer.byteLength(text);
    kept.set(item, { tag: "heard", text });
  }
  context.heard = heard.flatMap((item) => kept.get(item) ?? []);
  return context;
}

export interface Input {
  entry: UserEntry;
  /** What the chat is to be told of attachments that cannot be used. */
  problems: ReadAttachment[];
  /** Whether anything in it can be answered. */
  usable: boolean;
}

/** What the agent is told of a turn. Whatever changes between turns goes here, so the prompt before it stays cached. */
export async function describeTurn(
  gateway: Gateway,
  turn: LinkedTurn,
  context: Context,
  roomBytes: () => Promise<number>,
): Promise<Input> {
  const { media, web } = gateway;
  const { address, actor, config, signal, messages } = turn;
  const conversation = address.conversation.id;
  const read = await Promise.all(
    context.said.map(({ message: { id, event } }) =>
      hasMedia(event) ? media.read(address.channel, { id, conversation, event }, signal) : [],
    ),
  );
  const all = read.flat();
  const documents = all.filter(({ reading }) => reading.as === "document").length;
  const reader = { media, conversation, documents, pageBytes: documents > 0 ? await roomBytes() : 0 };

  const from = actor.name || address.conversation.kind === "group" ? `, from ${nameOf(actor)}` : "";
  const parts: InputPart[] = [
    ...context.heard,
    { tag: "context", text: `[${localMinute(messages[0].receivedAt, config.server.timezone)}${from}]` },
  ];
  if (messages[0].route === "resume") parts.push({ tag: "context", text: "[An admin has approved the call.]" });
  for (const [index, { message, text, quote }] of context.said.entries()) {
    if (quote)
      parts.push({
        tag: "quote",
        text: `[Quoting ${nameOf(message.event.quote?.sender)}: ${JSON.stringify(shorten(quote, LONGEST_QUOTE))}]`,
      });
    for (const attachment of read[index] ?? []) parts.push(await describeAttachment(attachment, reader));
    for (const { url, title, description } of await web.previews(text, signal)) {
      parts.push({
        tag: "context",
        text: `[The page at ${label(url)} calls itself ${JSON.stringify(`${title}. ${description}`)}]`,
      });
    }
    if (message.route === "steer" && message.id !== turn.id)
      parts.push({ tag: "context", text: "[A correction to the above:]" });
    if (text || !hasMedia(message.event)) parts.push({ tag: "said", text: text || "[no words, only a mention]" });
  }
  const problems = all.filter(({ reading }) => reading.as === "nothing");
  const usable = problems.length < all.length || all.length === 0 || parts.some(({ tag }) => tag === "said");
  return { entry: { role: "user", parts }, problems, usable };
}

export function hasMedia({ parts, quote }: MessageEvent): boolean {
  return [...parts, ...(quote?.parts ?? [])].some((part) => "source" in part);
}

/** Everything but media, which is described once it has been read. */
function wordsOf(parts: Part[]): string {
  const describe = (part: Part): string => {
    if (part.type === "card") return part.text;
    if (part.type === "location")
      return `[Location: ${part.latitude}, ${part.longitude}${part.label ? `, ${label(part.label)}` : ""}]`;
    return part.type === "unsupported"
      ? `[Something you cannot open: ${label(part.description)}]`
      : textOf({ parts: [part] });
  };
  return parts.map(describe).filter(Boolean).join("\n").trim();
}
