import type { PlatformError } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Address, Outbox } from "./outbox.ts";
import { destinationOf } from "./replies.ts";

/** Shows that an answer is coming, until the returned function is called. It never delays or costs that answer. */
export function showTyping({ clock, config }: Services, outbox: Outbox, address: Address): () => void {
  const { pacer } = outbox;
  const { conversation } = address;
  const { typing } = address.channel.adapter;
  if (!typing) return () => {};
  let lastCall: Promise<void> | undefined;
  let stopped = false;

  const set = async (on: boolean): Promise<void> => {
    const channel = outbox.usableChannel(address);
    if (!channel || pacer.pausedMs(conversation) > 0) return;
    try {
      await channel.call(async (signal) => channel.adapter.typing?.set(destinationOf(address), on, signal));
    } catch (error) {
      pacer.heed(conversation, error as PlatformError);
      channel.log.debug(`typing failed: ${messageOf(error)}`);
    }
  };
  const refresh = (): void => {
    lastCall = set(true).then(() => {
      if (!stopped && typing.refreshMs) cancel = clock.after(typing.refreshMs, refresh);
    });
  };
  const switchOff = (): void => {
    const pausedMs = pacer.pausedMs(conversation);
    if (pausedMs > 0) clock.after(pausedMs, switchOff);
    else set(false);
  };
  let cancel = clock.after(config().turns.typing_delay_seconds * SECOND, refresh);

  return () => {
    if (stopped) return;
    stopped = true;
    cancel();
    // Waits for the last call, or a slow one would switch the indicator back on.
    lastCall?.then(switchOff);
  };
}
