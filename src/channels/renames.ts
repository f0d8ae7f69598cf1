import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Channel } from "./channel.ts";
import { readValue, writeValue } from "./storage.ts";

const NAMING_THE_CHANNEL = ["conversations", "moved_chats", "accounts", "usage", "refusals"];

/** A bot that comes back under another channel name takes its conversations, and all that waits in them, along. */
export async function followRenames(services: Services, channels: Channel[]): Promise<void> {
  const { store } = services;
  const names = new Set(channels.map(({ name }) => name));
  for (const { name, bot, adapter, log } of channels) {
    const former = adapter && readValue(store, bot, "channel");
    if (!adapter || former === name || (former !== undefined && names.has(former))) continue;
    const write = (): void => {
      writeValue(services, bot, "channel", name);
      if (former === undefined) return;
      for (const table of NAMING_THE_CHANNEL)
        store.run(`UPDATE OR IGNORE ${table} SET channel = ? WHERE channel = ?`, name, former);
      store.afterCommit(() => log.info(`this bot was called ${former}, and keeps its conversations`));
    };
    await store.note(write).catch((error) => log.warn(`the channel's name was not recorded: ${messageOf(error)}`));
  }
}
