// What a room's settings come to: its attached chats with their labels, and its member agents.
import type { ChannelConfig, Config, RoomConfig } from "../config/config.ts";
import { foldLabel, parseChat } from "../config/features/rooms.ts";
import { isExternal } from "../config/tables.ts";
import { linkOf } from "../inbox/access.ts";
import { kindOf } from "../inbox/conversations.ts";
import type { Store } from "../store/store.ts";
import type { Place } from "./room.ts";

export interface AttachedChat {
  channel: ChannelConfig;
  /** Its present id first, and then the one that it had before its platform changed it. */
  ids: [string, ...string[]];
  place: Place;
  agent: string | undefined;
}

export function chatsOf(store: Store, config: Config, room: RoomConfig): AttachedChat[] {
  const freeLabel = labeller(Object.values(room.labels));
  return room.chats.flatMap((entry) => {
    const named = parseChat(entry);
    const channel = named && config.channels.get(named.channel);
    if (!channel) return [];
    // An adapter that could not be loaded is known only by its path.
    const { type, name } = isExternal(channel.definition) ? { type: "unknown", name: "Chat" } : channel.definition;
    const ids = idsOf(store, channel.name, named.chat);
    const agent = linkOf(config, channel, { chat: ids[0], kind: "group" }, ids)?.agent;
    return { channel, ids, agent, place: { label: room.labels[entry] ?? freeLabel(name), platform: type } };
  });
}

/** Gives out each label once, and numbers those that come again. */
export function labeller(given: string[]): (name: string) => string {
  const taken = new Set(given.map(foldLabel));
  return (name) => {
    let label = name;
    for (let copy = 2; taken.has(foldLabel(label)); copy++) label = `${name} ${copy}`;
    taken.add(foldLabel(label));
    return label;
  };
}

/** The config may name a moved chat by either id. */
function idsOf(store: Store, channel: string, chat: string): AttachedChat["ids"] {
  const sql = "SELECT chat, former_chat FROM moved_chats WHERE channel = ? AND ? IN (chat, former_chat)";
  const moved = store.get<{ chat: string; former_chat: string }>(sql, channel, chat);
  return moved ? [moved.chat, moved.former_chat] : [chat];
}

export function membersOf(chats: AttachedChat[]): string[] {
  return [...new Set(chats.flatMap(({ agent }) => agent ?? []))];
}

export function findChat(chats: AttachedChat[], channel: string, chat: string): AttachedChat | undefined {
  return chats.find((attached) => attached.channel.name === channel && attached.ids.includes(chat));
}

/** Whether a room attaches the chat that has these ids. */
export function attaches({ chats }: RoomConfig, channel: string, ids: string[]): boolean {
  return chats.map(parseChat).some((named) => named?.channel === channel && ids.includes(named.chat));
}

/** Until somebody has written in a chat, only its channel's list can say so. */
export function isGroup(store: Store, { channel, ids }: AttachedChat): boolean {
  const kind = kindOf(store, channel.name, ids[0]);
  return kind ? kind === "group" : ids.some((id) => channel.allow_groups.includes(id));
}
