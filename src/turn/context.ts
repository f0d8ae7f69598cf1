import type { InputPart, UserEntry } from "../agents/agent.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import type { MessageEvent, Part } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { type Heard, heardSince } from "../inbox/heard.ts";
import { type StoredMessage, textOf } from "../inbox/messages.ts";
import { withFetchedQuote } from "../inbox/quotes.ts";
import type { ReadAttachment } from "../media/media.ts";
import { mediaPartsOf } from "../media/rows.ts";
import { timezoneOf } from "../people/accounts.ts";
import { isByAgent } from "../reminders/rows.ts";
import { localMinute } from "../runtime/calendar.ts";
import { shorten, shortenBytes } from "../runtime/text.ts";
import type { Described } from "./attachments.ts";
import { LONGEST_QUOTE, label, nameOf, quoted } from "./labels.ts";
import type { Window } from "./sessions.ts";
import { hearable } from "./shell-access.ts";
import { type LinkedTurn, placeOf } from "./turn.ts";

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
  /** Which hook failed on one of the messages, if one did. */
  hookFailure?: string;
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
  const context: Context = { said: [], heard: [], heardUntil: undefined };
  for (const stored of turn.messages.filter(({ route }) => route !== "resume")) {
    const message = { ...stored, event: await withFetchedQuote(turn.address.channel, stored.event, turn.signal) };
    const { parts, quote } = message.event;
    const hooked = await gateway.hooks.run("messageReceived", {
      ...placeOf(turn),
      kind: "message",
      text: wordsOf(parts),
      quote: quote && wordsOf(quote.parts),
    });
    if ("cancelled" in hooked && hooked.failed) return { ...context, hookFailure: hooked.cancelled };
    if ("cancelled" in hooked) context.cancelled = hooked.cancelled;
    else context.said.push({ message, text: hooked.event.text, quote: hooked.event.quote });
  }

  const unheard = heardSince(gateway, turn.address.conversation.id, heardAfter);
  context.heardUntil = unheard.at(-1)?.id;
  const heard = hearable(gateway, turn, unheard);
  if (heard.length > 0) context.heard = await describeHeard(gateway, turn, heard, await roomBytes());
  return context;
}

/** Never much more than `room`, or it could overflow the context of every turn that is offered it. */
async function describeHeard({ hooks }: Gateway, turn: LinkedTurn, heard: Heard[], room: number): Promise<InputPart[]> {
  const kept = new Map<Heard, InputPart>();
  // What was injected comes first for the room, and then the newest talk.
  for (const item of heard.toReversed().sort((a, b) => Number(b.injected) - Number(a.injected))) {
    if (room <= 0) break;
    const sender = { ...item.sender, admin: false };
    const hooked = await hooks.run("messageReceived", { ...placeOf(turn), sender, kind: "message", text: item.text });
    // A failure only leaves it out too, or it would fail every turn that is offered it.
    if ("cancelled" in hooked) continue;
    const how = item.injected ? "For your information, from" : "Said earlier in the chat, not to you, by";
    const text = `[${how} ${nameOf(sender)}: ${quoted(shortenBytes(hooked.event.text, room))}]`;
    room -= Buffer.byteLength(text);
    kept.set(item, { tag: "heard", text, sender: sender.id });
  }
  return heard.flatMap((item) => kept.get(item) ?? []);
}

export interface Input extends Pick<Described, "problems" | "hookFailure"> {
  entry: UserEntry;
  /** Whether anything in it can be answered. */
  usable: boolean;
}

/** What the agent is told of a turn. Whatever changes between turns goes here, so the prompt before it stays cached. */
export async function describeTurn(
  gateway: Gateway,
  turn: LinkedTurn,
  context: Context,
  window: Window,
  roomBytes: () => Promise<number>,
): Promise<Input> {
  const { signal, messages } = turn;
  const { read, described } = context.said.some(({ message }) => hasMedia(message.event))
    ? await readMedia(gateway, turn, context.said, roomBytes)
    : { read: [], described: undefined };

  const said = context.said.map(({ text }) => text).join("\n");
  const topic = [
    said,
    ...context.said.map(({ quote }) => quote),
    ...[...(described?.parts.values() ?? [])].flat().map(({ text }) => text),
  ];
  const recalled = await gateway.memories.recall(turn, window, topic.filter(Boolean).join("\n"));
  const parts = [...context.heard, ...recalled, heading(gateway, turn)];
  if (messages[0].route === "resume") parts.push({ tag: "context", text: "[The request has been granted.]" });
  const ownTask = messages[0].route === "due" && isByAgent(messages[0].event);
  if (messages[0].route === "due") {
    const text = ownTask
      ? "[You wrote this task earlier, and it is now due:]"
      : "[This was scheduled earlier, and is now due:]";
    parts.push({ tag: "context", text });
  }
  const links = await gateway.web.previews(said, signal);
  for (const { url, title, description } of links) {
    const text = [title, description].filter(Boolean).join(". ");
    const hooked = await gateway.hooks.run("messageReceived", { ...placeOf(turn), kind: "preview", text });
    if ("cancelled" in hooked) continue;
    parts.push({ tag: "context", text: `[The page at ${quoted(url)} calls itself ${quoted(hooked.event.text)}]` });
  }
  for (const [index, { message, text, quote }] of context.said.entries()) {
    const own = read[index] ?? [];
    const { sender: author } = message.event.quote ?? {};
    if (message.route === "steer" && message.id !== turn.id)
      parts.push({ tag: "context", text: "[A correction to the above:]" });
    if (quote || own.some(({ quoted }) => quoted)) {
      const words = quote ? `: ${quoted(shorten(quote, LONGEST_QUOTE))}` : "";
      parts.push({ tag: "quote", text: `[Quoting ${nameOf(author)}${words}]`, sender: author?.id });
    }
    for (const attachment of own) {
      const part = described?.parts.get(attachment);
      if (part) parts.push(attachment.quoted ? { ...part, sender: author?.id } : part);
    }
    if (text || own.length === 0)
      parts.push({ tag: ownTask ? "context" : "said", text: text || "[no words, only a mention]" });
  }
  const usable = !described?.parts.size || described.anyUsable || parts.some(({ tag }) => tag === "said");
  const entry: UserEntry = { role: "user", parts, sender: turn.actor.id };
  return { entry, problems: described?.problems ?? [], hookFailure: described?.hookFailure, usable };
}

/** `read` has each message's attachments. */
async function readMedia(
  gateway: Gateway,
  turn: LinkedTurn,
  said: Said[],
  roomBytes: () => Promise<number>,
): Promise<{ read: ReadAttachment[][]; described: Described }> {
  const { address, signal } = turn;
  const conversation = address.conversation.id;
  const read = await Promise.all(
    said.map(({ message: { id, event } }) => gateway.media.read(address.channel, { id, conversation, event }, signal)),
  );
  const { describeAttachments } = await import("./attachments.ts");
  const described = await describeAttachments(gateway, turn, read.flat(), roomBytes);
  if (described.parts.size === 0 || !isExternalAgent(turn.config, turn.agent)) return { read, described };
  return { read, described: (await import("../agents/acp/attachments.ts")).withFiles(gateway, turn, described) };
}

function heading({ store }: Gateway, { actor, address, messages, config }: LinkedTurn): InputPart {
  const from = actor.name || address.conversation.kind === "group" ? `, from ${nameOf(actor)}` : "";
  return {
    tag: "context",
    text: `[${localMinute(messages[0].receivedAt, timezoneOf(store, config, actor.account))}${from}]`,
  };
}

export function hasMedia(event: MessageEvent): boolean {
  return mediaPartsOf(event).length > 0;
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
