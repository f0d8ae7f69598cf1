import type { Config } from "../config/config.ts";
import type { LinkSettings } from "../config/schema.ts";
import { linkOf } from "../inbox/access.ts";
import { chatIds, conversationById } from "../inbox/conversations.ts";
import type { Services } from "../runtime/services.ts";
import { nextOpening } from "./hours.ts";

/** A link is outside its working hours. */
export interface Closure {
  opensAt: number;
  timezone: string | undefined;
}

function keepsHours({ hours, hours_enabled }: LinkSettings): boolean {
  return hours_enabled && hours.length > 0;
}

export function closureOf({ server }: Config, link: LinkSettings, now: number): Closure | undefined {
  const timezone = link.hours_timezone ?? server.timezone;
  const opensAt = keepsHours(link) ? nextOpening(link.hours, timezone, now) : undefined;
  return opensAt === undefined ? undefined : { opensAt, timezone };
}

/** Reads nothing from the store unless some link has hours. */
export function closureIn({ store, clock, config }: Services, id: number): Closure | undefined {
  const conversation = config().links.some(keepsHours) ? conversationById(store, id) : undefined;
  const channel = conversation && config().channels.get(conversation.channel);
  const link = channel && linkOf(config(), channel, conversation, chatIds(store, channel.name, conversation));
  return link && closureOf(config(), link, clock.now());
}
