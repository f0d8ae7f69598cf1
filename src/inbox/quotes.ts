import type { LiveChannel } from "../channels/channel.ts";
import type { MessageEvent, Quote } from "../contract/index.ts";
import { concealed } from "../requests/concealing.ts";
import { messageOf } from "../runtime/errors.ts";
import { abortable } from "../runtime/signals.ts";
import type { Store } from "../store/store.ts";

function isBare(quote: Quote | undefined): quote is Quote & { id: string } {
  return quote?.id !== undefined && quote.parts.length === 0;
}

/**
 * Fills in a quote that came without its text or its sender, from what was received or sent in the same chat. That also
 * shows whether it is a reply to the bot, which admission has to know.
 */
export function withStoredQuote(store: Store, channel: LiveChannel, event: MessageEvent): MessageEvent {
  const { quote, conversation } = event;
  if (quote?.id === undefined || (quote.sender && quote.parts.length > 0)) return event;
  const filled = (sender: Quote["sender"], parts: Quote["parts"]): MessageEvent => ({
    ...event,
    quote: { ...quote, sender, parts: quote.parts.length > 0 ? quote.parts : parts },
  });
  const sent = store.get<{ plain: string }>(
    `SELECT plain FROM conversations c JOIN deliveries d ON d.conversation = c.id
     WHERE c.channel = ? AND c.chat = ? AND d.platform_id = ? ORDER BY d.id DESC LIMIT 1`,
    ...[channel.name, conversation.chat, quote.id],
  );
  if (sent) return filled({ id: channel.adapter.botId, role: "self" }, [{ type: "text", text: sent.plain }]);
  const sql = "SELECT event FROM messages WHERE bot = ? AND chat = ? AND platform_id = ?";
  const row = store.get<{ event: string }>(sql, channel.bot, conversation.chat, quote.id);
  if (!row) return event;
  const { sender, parts } = JSON.parse(row.event) as MessageEvent;
  return filled(sender, parts);
}

/** Asks the platform for a quote that the store does not know. That is a call, so it waits for the turn. */
export async function withFetchedQuote(
  channel: LiveChannel,
  event: MessageEvent,
  signal: AbortSignal,
): Promise<MessageEvent> {
  const { quote, conversation } = event;
  if (!isBare(quote)) return event;
  const fetching = channel.call(async (deadline) => channel.adapter.fetchQuote?.(conversation, quote.id, deadline));
  const fetched = await abortable(fetching, signal).catch((error) => {
    signal.throwIfAborted();
    channel.log.warn(`a quoted message could not be fetched: ${messageOf(error)}`);
  });
  const unknown: Quote["parts"] = [{ type: "unsupported", description: "an earlier message" }];
  return {
    ...event,
    quote: { ...quote, ...fetched, parts: fetched?.parts.length ? concealed(fetched.parts) : unknown },
  };
}
