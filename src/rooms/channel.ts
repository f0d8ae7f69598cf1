// The built-in channel on which the owner and guests write. Each room has one chat for each of its agents.
import { builtIn, ROOMS } from "../channels/built-in.ts";
import type { Config } from "../config/config.ts";
import { schemas } from "../config/schema.ts";
import { plainDialect } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { checkAccess } from "../inbox/access.ts";
import { conversationById } from "../inbox/conversations.ts";
import { conversationsWithWaiting, waitingIn } from "../inbox/messages.ts";
import type { Store } from "../store/store.ts";
import { chatsOf, membersOf } from "./chats.ts";
import { guestId, isOpenToGuests } from "./visitors.ts";

// The timeline is read from the deliveries, so one that is stored has arrived. It only names files.
const channel = {
  ...builtIn(ROOMS, { dialect: plainDialect, media: {} }, async () => ({})),
  allow_groups: ["*"],
};

export function ownChat(room: string, agent: string): string {
  return `${room}/${agent}`;
}

export function partsOfOwnChat(chat: string): { room: string; agent: string } {
  const [room = "", agent = ""] = chat.split("/");
  return { room, agent };
}

/** The right to send becomes a link's `allow_users`, which the core checks again before each turn and command. */
export function withRoomChannel(store: Store, config: Config): Config {
  // What waits in a room that has gone needs the channel, to be refused.
  if (config.rooms.size === 0 && waitingChats(store).length === 0) return config;
  const links = [...config.rooms.values()].flatMap((room) => {
    const { name, relay, send } = room;
    const guests = relay === undefined ? [] : send.map((account) => guestId(relay, account));
    return membersOf(chatsOf(store, config, room)).map((agent) => ({
      ...schemas.link.parse({ channel: ROOMS, chat: ownChat(name, agent), agent }),
      allow_users: isOpenToGuests(config, room, agent) ? guests : [],
    }));
  });
  return { ...config, channels: new Map(config.channels).set(ROOMS, channel), links: [...config.links, ...links] };
}

/** Has the running turn of each guest who may no longer send begin again, which is where it is refused. */
export function interruptRevoked({ store, config, turns }: Gateway): void {
  for (const conversation of waitingChats(store)) {
    for (const id of new Set(waitingIn(store, conversation.id, "queue").map(({ sender }) => sender))) {
      const access = checkAccess(config(), channel, { sender: { id }, conversation }, [conversation.chat]);
      if ("refusal" in access) turns.restart(conversation.id, id);
    }
  }
}

function waitingChats(store: Store): NonNullable<ReturnType<typeof conversationById>>[] {
  return conversationsWithWaiting(store)
    .flatMap((id) => conversationById(store, id) ?? [])
    .filter(({ channel }) => channel === ROOMS);
}
