import { ROOMS } from "../channels/built-in.ts";
import type { Gateway } from "../gateway.ts";
import { conversationById } from "../inbox/conversations.ts";
import { type AuthRequest, OPEN, selectRequests } from "../requests/records.ts";
import { partsOfOwnChat } from "./channel.ts";
import { type AttachedChat, findChat } from "./chats.ts";
import { isOpenToGuests, seesPrivateChats, type Visit } from "./visitors.ts";

/** What waits for this visitor: the approvals that arose where they can see, and their own confirmations. */
export function requestsFor({ store, clock, config }: Gateway, visit: Visit, chats: AttachedChat[]): AuthRequest[] {
  const { room, rights, actor, isOwner } = visit;
  return selectRequests(store, `${OPEN} AND state = 'pending' AND expires_at > ?`, clock.now()).filter((request) => {
    const conversation = conversationById(store, request.conversation);
    if (!conversation || (conversation.kind === "private" && !seesPrivateChats(visit))) return false;
    const { channel, chat } = conversation;
    const inOwnChat = channel === ROOMS && partsOfOwnChat(chat).room === room.name;
    if (!isOwner && !isOpenToGuests(config(), room, request.agent)) return false;
    if (request.kind === "confirmation")
      return inOwnChat && request.request.sender.id === actor && rights.includes("send");
    const arose = inOwnChat || findChat(chats, channel, chat) !== undefined;
    return request.kind === "approval" && arose && rights.includes("approve");
  });
}
