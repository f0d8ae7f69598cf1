// A memory's origin is the channel that it was written on. All rooms share one channel, so there it is the room.
import { ROOMS } from "../channels/built-in.ts";
import type { Config } from "../config/config.ts";
import { parseChat } from "../config/features/rooms.ts";

/** SQL for the origin of the shelf `s`. A room's is kept in the place of an organization. */
export const ORIGIN = `iif(s.channel = '${ROOMS}', s.organization, s.channel)`;

export function originOfRoom(room: string): string {
  return `${ROOMS}/${room}`;
}

export function originOf(channel: string, chat: string): string {
  return channel === ROOMS ? originOfRoom(chat.split("/", 1)[0] ?? "") : channel;
}

/** By origin. A room is in the organization of its chats' channels, or in one of its own if they differ. */
export function organizationsIn({ channels, rooms }: Config): Map<string, string> {
  const labels = new Map(channels.values().map(({ name, organization = "" }) => [name, organization]));
  for (const { name, chats } of rooms.values()) {
    const origin = originOfRoom(name);
    const [first, ...others] = new Set(chats.map((chat) => labels.get(parseChat(chat)?.channel ?? "")));
    labels.set(origin, first === undefined || others.length > 0 ? origin : first);
  }
  return labels;
}
