import type { Agent } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import { gistOf, keepHeard } from "../inbox/heard.ts";
import { rewriteEvent, withoutMedia } from "../inbox/messages.ts";
import { isMedia } from "../media/rows.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { type Context, hasMedia } from "./context.ts";
import { nameOf, quoted } from "./labels.ts";
import type { Window } from "./sessions.ts";
import { askerOf, systemPrompt } from "./setting.ts";
import { type LinkedTurn, placeOf, type TurnResult } from "./turn.ts";

const EXCERPT = 300;
const HEARD_SHOWN = 3;

/** The talk is then kept as context, like any other that the bot did not answer. */
export function staySilent(
  gateway: Gateway,
  { messages, address }: LinkedTurn,
  reason: string,
  detail?: string,
): TurnResult {
  const write = (): void => {
    for (const { id, event } of messages) {
      keepHeard(gateway, address.conversation.id, { sender: event.sender, text: gistOf(event.parts), injected: false });
      if (hasMedia(event)) rewriteEvent(gateway.store, id, withoutMedia(event));
    }
  };
  return { outcome: "silent", reason, detail, replies: [], write };
}

/** Asks the model, in a few words, whether to answer. Gives the ending if not, which it also is when the asking fails. */
export async function declineUnasked(
  gateway: Gateway,
  turn: LinkedTurn,
  agent: Agent,
  context: Context,
  window: Window,
): Promise<TurnResult | undefined> {
  if (turn.closure) return staySilent(gateway, turn, "outside-hours");
  // Someone who does address the bot must not wait for this, and their turn will hear the talk anyway.
  return gateway.turns.untilNeeded(turn.address.conversation.id, async (needed) => {
    try {
      needed.throwIfAborted();
      const asker = { ...askerOf(turn), signal: AbortSignal.any([turn.signal, needed]) };
      const wanted = await agent.judge(questionOf(turn, context, await wordsOf(gateway, turn, context), window), asker);
      return wanted ? undefined : staySilent(gateway, turn, "not-addressed");
    } catch (error) {
      turn.signal.throwIfAborted();
      if (needed.aborted) return staySilent(gateway, turn, "not-addressed", "a message for the bot came first");
      return staySilent(gateway, turn, "classifier-failed", messageOf(error));
    }
  });
}

/** Of a message without words, the kinds of its media and the platform's transcript, which no hook has seen yet. */
function wordsOf({ hooks }: Gateway, turn: LinkedTurn, { said }: Context): Promise<string[]> {
  return Promise.all(
    said.map(async ({ text, message }) => {
      if (text) return text;
      const media = message.event.parts.filter(isMedia);
      if (!media.some(({ transcript }) => transcript)) return gistOf(media);
      const hooked = await hooks.run("messageReceived", { ...placeOf(turn), kind: "transcript", text: gistOf(media) });
      return "cancelled" in hooked ? "" : hooked.event.text;
    }),
  );
}

function questionOf(turn: LinkedTurn, { heard }: Context, words: string[], window: Window): string {
  const last = window.entries.at(-1);
  return [
    `An assistant in a group chat has these instructions: ${quoted(shorten(systemPrompt(turn), EXCERPT))}`,
    ...(last?.role === "assistant" ? [`It last said: ${quoted(shorten(last.text, EXCERPT))}`] : []),
    ...heard.slice(-HEARD_SHOWN).map(({ text }) => shorten(text, EXCERPT)),
    `Now ${nameOf(turn.actor)} writes: ${quoted(shorten(words.join("\n"), 2 * EXCERPT))}`,
    "Is that meant for the assistant, or a question it can help with? Answer only YES or NO.",
  ].join("\n");
}
