import type { Agent } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import { gistOf, keepHeard } from "../inbox/heard.ts";
import { waitingIn } from "../inbox/messages.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import type { Context } from "./context.ts";
import { nameOf } from "./labels.ts";
import type { Window } from "./sessions.ts";
import { askerOf, systemPrompt } from "./setting.ts";
import type { LinkedTurn, TurnResult } from "./turn.ts";

const EXCERPT = 300;
const HEARD_SHOWN = 3;

/** Whether the turn holds only group talk that nobody addressed to the bot. */
export function isUnaddressed({ messages }: LinkedTurn): boolean {
  return messages.every(({ route }) => route === "maybe");
}

/** The talk is then kept as context, like any other that the bot did not answer. */
export function staySilent(
  gateway: Gateway,
  { messages, address }: LinkedTurn,
  reason: string,
  detail?: string,
): TurnResult {
  const write = (): void => {
    for (const { event } of messages) {
      keepHeard(gateway, address.conversation.id, { sender: event.sender, text: gistOf(event.parts), injected: false });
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
  // Someone who did address the bot must not wait for this, and their turn will hear it anyway.
  const queue = waitingIn(gateway.store, turn.address.conversation.id, "queue");
  if (queue.some(({ route }) => route === "agent")) return staySilent(gateway, turn, "not-addressed");

  const last = window.entries.at(-1);
  const question = [
    `An assistant in a group chat has these instructions: ${JSON.stringify(shorten(systemPrompt(turn), EXCERPT))}`,
    ...(last?.role === "assistant" ? [`It last said: ${JSON.stringify(shorten(last.text, EXCERPT))}`] : []),
    ...context.heard.slice(-HEARD_SHOWN).map(({ text }) => shorten(text, EXCERPT)),
    `Now ${nameOf(turn.actor)} writes: ${JSON.stringify(shorten(context.said.map(({ text }) => text).join("\n"), 2 * EXCERPT))}`,
    "Is that meant for the assistant, or a question it can help with? Answer only YES or NO.",
  ].join("\n");
  try {
    return (await agent.judge(question, askerOf(turn))) ? undefined : staySilent(gateway, turn, "not-addressed");
  } catch (error) {
    turn.signal.throwIfAborted();
    return staySilent(gateway, turn, "classifier-failed", messageOf(error));
  }
}
