// Where else an agent may send from a chat that is in a room.
import { OPERATOR, ROOMS } from "../channels/built-in.ts";
import { foldLabel } from "../config/features/rooms.ts";
import type { Sender } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { admitsGroup, blocksGroup, checkAccess } from "../inbox/access.ts";
import { chatIds, conversationById, touchConversation } from "../inbox/conversations.ts";
import type { Address } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { accountsOf } from "../people/accounts.ts";
import { newestId } from "../store/slices.ts";
import { countSends } from "../tools/journal.ts";
import type { Outlet, Outlets } from "../tools/send.ts";
import { vet } from "../turn/saying.ts";
import { type LinkedTurn, NO_TURN } from "../turn/turn.ts";
import { partsOfOwnChat } from "./channel.ts";
import { type AttachedChat, attaches, chatsOf, findChat, isGroup, labeller } from "./chats.ts";

interface Choice {
  label: string;
  chat: AttachedChat;
  isHere: boolean;
}

/** Undefined for a chat that is in no room. */
export function outletsOf(gateway: Gateway, turn: LinkedTurn): Outlets | undefined {
  const offered = choicesOf(gateway, turn);
  if (!offered) return undefined;
  const isPrivate = turn.address.conversation.kind === "private";
  const labelsOf = (choices: Choice[]): string[] =>
    isPrivate ? [] : [...new Set(choices.filter(({ isHere }) => !isHere).map(({ label }) => label))];
  return {
    labels: labelsOf(offered),
    async open(label) {
      // Looked up anew, since a room may have changed while the model worked.
      const choices = choicesOf(gateway, turn) ?? [];
      const choice = choices.find((choice) => foldLabel(choice.label) === foldLabel(label));
      if (choice?.isHere) return undefined;
      // Anyone there could quote it, and so put it before that chat's model.
      if (isPrivate) throw new Error('nothing is sent from a private chat to another, so leave out "to"');
      const others = labelsOf(choices).map((label) => JSON.stringify(label));
      if (!choice)
        throw new Error(`"to" must be left out${others.length > 0 ? `, or be one of ${others.join(", ")}` : ""}`);
      checkSender(gateway, turn, choice.chat);
      return outletTo(gateway, turn, await addressOf(gateway, choice.chat));
    },
  };
}

/** The agent's own links in the rooms that the turn's chat is in. */
function choicesOf({ store, config }: Gateway, { address, agent, actor }: LinkedTurn): Choice[] | undefined {
  const { channel, chat } = address.conversation;
  const isOwnChat = channel === ROOMS;
  const ids = chatIds(store, channel, address.conversation);
  const rooms = [...config().rooms.values()].filter((room) =>
    isOwnChat ? room.name === partsOfOwnChat(chat).room : attaches(room, channel, ids),
  );
  if (rooms.length === 0) return undefined;
  const here = config().channels.get(channel);
  const access = here && checkAccess(config(), here, { sender: actor, conversation: address.conversation }, ids);
  if (!actor.admin && !(access && "link" in access)) return [];
  // Guests read what is said here, and so would learn of a private chat that their own room does not show them.
  const shared = rooms.filter(({ relay }) => relay !== undefined);
  const mayBeNamed = (other: AttachedChat): boolean =>
    isGroup(store, other) ||
    shared.every((room) => room.share_private && attaches(room, other.channel.name, other.ids));
  const chats = rooms.flatMap((room) => chatsOf(store, config(), room));
  const own = findChat(chats, channel, chat);
  const freeLabel = labeller([]);
  return chats
    .filter((other) => other === findChat(chats, other.channel.name, other.ids[0]))
    .filter((other) => other.agent === agent && (other === own || mayBeNamed(other)))
    .map((other) => ({ label: freeLabel(other.place.label), chat: other, isHere: other === own }));
}

/** Nobody has the agent speak where its link would not let them speak to it. The labels cannot show this: see `Outlets`. */
function checkSender({ store, config }: Gateway, { id, actor, address }: LinkedTurn, target: AttachedChat): void {
  const { channel, ids } = target;
  const from = address.conversation.channel;
  if (id === NO_TURN || (from === ROOMS && actor.id === OPERATOR)) return;
  const conversation = { chat: ids[0], kind: isGroup(store, target) ? "group" : "private" } as const;
  if (from === ROOMS && conversation.kind === "private") throw new Error("a guest cannot send to a private chat");

  // An id means nothing on another channel, so there they are their linked accounts, or else nobody in particular.
  const linked = accountsOf(store, actor.account).filter((account) => account.channel === channel.name);
  const senders: Sender[] = from === channel.name ? [actor] : linked.map(({ sender }) => ({ id: sender }));
  if (senders.length === 0) senders.push({ id: "", role: "anonymous" });
  // Whether the chat itself is admitted is for `addressOf` to say.
  const opened = { ...channel, allow_users: ["*", ...channel.allow_users], allow_groups: ["*"], block_groups: [] };
  if (!senders.some((sender) => "link" in checkAccess(config(), opened, { sender, conversation }, ids)))
    throw new Error("the person who asked may not use the agent in that chat");
}

async function addressOf(gateway: Gateway, attached: AttachedChat): Promise<Address> {
  const { store, channels, config } = gateway;
  const { ids } = attached;
  const channel = channels.live(attached.channel.name);
  if (!channel) throw new Error("that chat's channel is not running");
  const sql = "SELECT id, peer FROM conversations WHERE channel = ? AND chat = ? AND thread = ''";
  const known = store.get<{ id: number; peer: string | null }>(sql, channel.name, ids[0]);
  const chat = { chat: ids[0], kind: isGroup(store, attached) ? "group" : "private" } as const;
  if (chat.kind === "private" && !known?.peer) throw new Error("nobody has written in that chat yet");
  const admitted =
    chat.kind === "group"
      ? admitsGroup(channel.config, ids) && !blocksGroup(channel.config, ids)
      : "link" in checkAccess(config(), channel.config, { sender: { id: known?.peer ?? "" }, conversation: chat }, ids);
  if (!admitted) throw new Error("that chat is closed to the bot");
  const id = known?.id ?? (await store.note(() => touchConversation(gateway, channel.name, chat, { id: "" })));
  const conversation = conversationById(store, id);
  if (!conversation) throw new Error("that chat has gone");
  return { channel, conversation };
}

/** To the outbox it is a proactive send, so it cannot hold up the turn's answer or reach its waiting caller. */
function outletTo(gateway: Gateway, turn: LinkedTurn, address: Address): Outlet {
  const { store, outbox } = gateway;
  const post = (replies: Reply[]): void => {
    const before = newestId(store, "deliveries");
    outbox.post(address, replies);
    if (turn.id !== NO_TURN)
      store.run("INSERT INTO room_sends SELECT id, ? FROM deliveries WHERE id > ?", turn.id, before);
  };
  return {
    address,
    async say(wanted) {
      if (countSends(store, turn.id) > turn.config.tools.max_sends) return false;
      const { replies, cancelled } = await vet(gateway, { ...turn, address }, wanted, true);
      await store.insist(() => store.commit(() => post(replies)));
      return cancelled === undefined;
    },
  };
}
