import { operatorMessage, TERMINAL } from "../channels/built-in.ts";
import type { Gateway } from "../gateway.ts";
import { messageOf } from "../runtime/errors.ts";
import type { OperatorEnding } from "./callers.ts";

export interface ChatRequest {
  text: string;
  /** The first in the config, if absent. */
  agent?: string;
}

export type ChatEvent = { text: string } | { ending: OperatorEnding } | { error: string };

/** Takes one line from the operator through the inbox and the ordinary turn, telling of the answer as it comes. */
export async function chatInTerminal(
  { channels, inbox, callers, config }: Gateway,
  { text, agent: wanted }: ChatRequest,
  signal: AbortSignal,
  tell: (event: ChatEvent) => void,
): Promise<void> {
  const agents = [...config().agents.keys()];
  const agent = wanted ?? agents[0];
  const channel = channels.live(TERMINAL);
  if (!channel) return tell({ error: "Turnpike is still starting. Try again." });
  if (agent === undefined || !agents.includes(agent))
    return tell({ error: `There is no such agent. Choose from: ${agents.join(", ")}.` });
  try {
    const [receipt] = await inbox.emit(channel, [operatorMessage(agent, [{ type: "text", text }])]);
    const ending = receipt && (await callers.wait(receipt, signal, (delta) => tell({ text: delta })));
    const replies = ending?.replies.map(({ text, attachment }) => ({
      text: attachment ? `[${attachment.name}: ${(attachment.content as Bun.BunFile).name}]` : text,
    }));
    tell(
      ending && replies
        ? { ending: { ...ending, replies } }
        : { error: "Turnpike stopped before the answer was ready." },
    );
  } catch (error) {
    tell({ error: `The message was not stored: ${messageOf(error)}.` });
  }
}
