import { withPlainDigits } from "../config/fields.ts";
import type { LinkSettings } from "../config/schema.ts";
import { tablesIn } from "../config/tables.ts";
import { trimPasted } from "../config/tidy.ts";
import type { Gateway } from "../gateway.ts";

export type HoursChange = Partial<Pick<LinkSettings, "hours" | "hours_enabled">>;

/** Writes to the config. A chat on its channel's default link gets a link of its own, to the same agent. */
export function changeHours(
  { liveConfig }: Gateway,
  { channel, chat, agent }: Pick<LinkSettings, "channel" | "chat" | "agent">,
  change: HoursChange,
): Promise<void> {
  const read = (value: unknown): string => trimPasted(String(value));
  return liveConfig.edit((document) => {
    const links = tablesIn(document.links).map(([, link]) => link);
    const own = links.find((link) => read(link.channel) === channel && withPlainDigits(read(link.chat)) === chat);
    if (own) Object.assign(own, change);
    else document.links = [...links, { channel, chat, agent, ...change }];
  });
}
