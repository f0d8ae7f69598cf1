import { isBuiltIn } from "../channels/built-in.ts";
import type { Channel } from "../channels/channel.ts";
import { conversationById, lastPrivateConversation, touchConversation } from "../inbox/conversations.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Address, Outbox } from "./outbox.ts";

/** The private chat with each of a channel's admins who can be reached. Call inside a write. */
export function adminAddresses(services: Services, channel: Channel): Address[] {
  const { store } = services;
  if (!channel.isLive() || isBuiltIn(channel.name) || channel.health.state === "parked") return [];
  return channel.config.admins.flatMap((admin) => {
    const chat = channel.adapter.privateChat?.(admin);
    const id =
      lastPrivateConversation(store, channel.name, admin) ??
      (chat && touchConversation(services, channel.name, { chat, kind: "private" }, { id: admin }));
    const conversation = id && conversationById(store, id);
    return conversation ? [{ channel, conversation }] : [];
  });
}

/** Writes to each admin in private, on every one of `channels` that works. */
export function tellAdmins(services: Services, outbox: Outbox, channels: Channel[], text: string): void {
  const { store, redactor, log } = services;
  const write = (): void => {
    for (const address of channels.flatMap((channel) => adminAddresses(services, channel))) {
      outbox.post(address, [{ plain: redactor.redact(text) }]);
    }
  };
  store.commit(write).catch((error) => log.error(`admins were not told: ${messageOf(error)}`));
}
