import type { LiveChannel } from "../channels/channel.ts";
import type { Config } from "../config/config.ts";
import { WAYS } from "../config/features/rooms.ts";
import type { Conversation, Way } from "../contract/index.ts";
import { destinationOf } from "../outbox/replies.ts";
import { messageOf } from "../runtime/errors.ts";

const LONGEST_LINK = 2048;

/** The links that the channel's adapter can make, the preferred way first. */
export function waysToOpen(
  { navigation }: Config,
  channel: LiveChannel,
  conversation: Conversation,
  messageId: string | undefined,
): { way: Way; url: string }[] {
  const { prefer, platforms, channels, schemes } = navigation;
  const own = (table: Record<string, Way>, key: string): Way[] =>
    Object.hasOwn(table, key) && table[key] ? [table[key]] : [];
  const order = new Set([
    ...own(channels, channel.name),
    ...own(platforms, channel.config.definition.type),
    prefer,
    ...WAYS,
  ]);
  try {
    const links = channel.adapter.links?.(destinationOf({ conversation }).conversation, messageId) ?? {};
    return [...order].flatMap((way) => {
      const url = safeLink(links[way], ["https", "http", ...schemes]);
      return url ? [{ way, url }] : [];
    });
  } catch (error) {
    channel.log.debug(`its adapter threw in links(): ${messageOf(error)}`);
    return [];
  }
}

/** As a browser will read it, since a third party's adapter may give anything. */
function safeLink(link: unknown, schemes: string[]): string | undefined {
  const url = typeof link === "string" && link.length <= LONGEST_LINK ? URL.parse(link) : null;
  return url && schemes.includes(url.protocol.slice(0, -1)) && !url.username && !url.password ? url.href : undefined;
}
