import type { Gateway } from "../gateway.ts";
import { conversationById, lastPrivateConversation } from "../inbox/conversations.ts";
import { type Notices, noticesIn } from "../notices/index.ts";
import type { Account } from "./accounts.ts";

/** Says something to each account in its private chat, if it has one on a running channel. Call inside a write. */
export function tell(gateway: Gateway, accounts: Account[], word: (notices: Notices) => string): void {
  const { store, channels, outbox, config } = gateway;
  const plain = word(noticesIn(config().server.language));
  for (const account of accounts) {
    const channel = channels.live(account.channel);
    const id = lastPrivateConversation(store, account.channel, account.sender);
    const conversation = id && conversationById(store, id);
    if (channel && conversation) outbox.post({ channel, conversation }, [{ plain }]);
  }
}
