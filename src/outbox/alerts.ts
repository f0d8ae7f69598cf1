import type { Channel } from "../channels/channel.ts";
import { TERMINAL } from "../channels/terminal.ts";
import { conversationById, lastPrivateConversation, touchConversation } from "../inbox/conversations.ts";
import type { Services } from "../runtime/services.ts";
import type { Outbox } from "./outbox.ts";

/** Writes to each admin in private, on every one of `channels` that works. */
export async function tellAdmins(services: Services, outbox: Outbox, channels: Channel[], text: string): Promise<void> {
  const { store, redactor } = services;
  const post = (channel: Channel, admin: string): number[] => {
    if (!channel.isLive() || channel.name === TERMINAL || channel.health.state === "parked") return [];
    const chat = channel.adapter.privateChat?.(admin);
    const id =
      lastPrivateConversation(store, channel.name, admin) ??
      (chat && touchConversation(services, channel.name, { chat, kind: "private" }, { id: admin }));
    const conversation = id && conversationById(store, id);
    if (!conversation) return [];
    outbox.post({ channel, conversation }, [{ plain: redactor.redact(text) }]);
    return [conversation.id];
  };
  const told = await store.commit(() =>
    channels.flatMap((channel) => channel.config.admins.flatMap((admin) => post(channel, admin))),
  );
  for (const conversation of told) outbox.wake(conversation);
}
