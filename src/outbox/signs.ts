import type { Adapter, PlatformError } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Address, Outbox } from "./outbox.ts";
import { destinationOf } from "./replies.ts";

/** Something that shows that an answer is coming. It never delays or costs that answer. */
interface Sign {
  name: string;
  set(adapter: Adapter, on: boolean, signal: AbortSignal): Promise<void> | undefined;
  refreshMs?: number;
}

/** Each of these shows its sign until the returned function is called. */
export function showTyping(services: Services, outbox: Outbox, address: Address): () => void {
  const { typing } = address.channel.adapter;
  const set: Sign["set"] = (adapter, on, signal) => adapter.typing?.set(destinationOf(address), on, signal);
  return show(services, outbox, address, typing && { name: "typing", set, refreshMs: typing.refreshMs });
}

export function showReaction(services: Services, outbox: Outbox, address: Address): () => void {
  return show(services, outbox, address, reactionTo(address));
}

/** For the reaction that a process which died may have left. */
export function removeReaction(outbox: Outbox, address: Address): void {
  const sign = reactionTo(address);
  if (sign) setSign(outbox, address, sign, false);
}

function reactionTo(address: Address): Sign | undefined {
  const { channel, inReplyTo } = address;
  if (!channel.config.acknowledge || !channel.adapter.react || !inReplyTo) return undefined;
  const { conversation } = destinationOf(address);
  return { name: "a reaction", set: (adapter, on, signal) => adapter.react?.(conversation, inReplyTo.id, on, signal) };
}

async function setSign(outbox: Outbox, address: Address, sign: Sign, on: boolean): Promise<void> {
  const channel = outbox.usableChannel(address);
  if (!channel || outbox.pacer.pausedMs(address.conversation) > 0) return;
  try {
    await channel.call(async (signal) => sign.set(channel.adapter, on, signal));
  } catch (error) {
    outbox.pacer.heed(address.conversation, error as PlatformError);
    channel.log.debug(`${sign.name} failed: ${messageOf(error)}`);
  }
}

function show({ clock, config }: Services, outbox: Outbox, address: Address, sign: Sign | undefined): () => void {
  if (!sign) return () => {};
  let lastCall: Promise<void> | undefined;
  let stopped = false;

  const refresh = (): void => {
    lastCall = setSign(outbox, address, sign, true).then(() => {
      if (!stopped && sign.refreshMs) cancel = clock.after(sign.refreshMs, refresh);
    });
  };
  const switchOff = (): void => {
    const pausedMs = outbox.pacer.pausedMs(address.conversation);
    if (pausedMs > 0) clock.after(pausedMs, switchOff);
    else setSign(outbox, address, sign, false);
  };
  let cancel = clock.after(config().turns.typing_delay_seconds * SECOND, refresh);

  return () => {
    if (stopped) return;
    stopped = true;
    cancel();
    // Waits for the last call, or a slow one would switch the sign back on.
    lastCall?.then(switchOff);
  };
}
