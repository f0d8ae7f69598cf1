import type { Adapter, Allowance, PlatformError } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { Ledger } from "./allowances.ts";
import type { Address, Outbox } from "./outbox.ts";
import { destinationOf } from "./replies.ts";

/** Something that shows that an answer is coming. It never delays or costs that answer. */
interface Sign {
  name: string;
  set(adapter: Adapter, on: boolean, signal: AbortSignal): Promise<void> | undefined;
  refreshMs?: number;
}

// A sign that is not refreshed stays until it is removed, so removing it is worth a few tries.
const MOST_REMOVALS = 3;
const REMOVAL_RETRY_MS = 5 * SECOND;

/** Each of these shows its sign until the returned function is called. */
export function showTyping(services: Services, outbox: Outbox, address: Address): () => void {
  const { adapter } = address.channel;
  const typing = adapter.typing?.privateOnly && address.conversation.kind !== "private" ? undefined : adapter.typing;
  const allowance = typing?.usesAllowance ? adapter.capabilities(address.conversation).allowance : undefined;
  if (allowance) return show(services, outbox, address, typingOnAllowance(services, address, allowance));
  const set: Sign["set"] = (adapter, on, signal) => adapter.typing?.set(destinationOf(address), on, signal);
  return show(services, outbox, address, typing && { name: "typing", set, refreshMs: typing.refreshMs });
}

/** It costs a send, so it is set once, and only if the answer can spare one. */
function typingOnAllowance(services: Services, address: Address, allowance: Allowance): Sign {
  const ledger = new Ledger(services, address.conversation.id, allowance);
  const set: Sign["set"] = async (adapter, on, signal) => {
    const booking = on && (await services.store.commit(() => ledger.book(address.inReplyTo?.id, ledger.reserve)));
    if (!booking) return;
    const { inReplyTo, sequence } = booking;
    await adapter.typing?.set({ ...destinationOf({ ...address, inReplyTo }), sequence }, true, signal);
  };
  return { name: "typing", set };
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

/** Says whether trying again could help. */
async function setSign(outbox: Outbox, address: Address, sign: Sign, on: boolean): Promise<boolean> {
  const channel = outbox.usableChannel(address);
  if (!channel || outbox.pacer.pausedMs(address.conversation) > 0) return channel !== undefined;
  try {
    await channel.call(async (signal) => sign.set(channel.adapter, on, signal));
    return false;
  } catch (error) {
    const failure = error as PlatformError;
    outbox.pacer.heed(address.conversation, failure);
    channel.log.debug(`${sign.name} failed: ${messageOf(error)}`);
    return failure.next === "retry" || failure.next === "unknown";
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
  let removals = 0;
  const switchOff = async (): Promise<void> => {
    const pausedMs = outbox.pacer.pausedMs(address.conversation);
    if (pausedMs > 0) return void clock.after(pausedMs, switchOff);
    const mayHelp = await setSign(outbox, address, sign, false);
    if (mayHelp && !sign.refreshMs && ++removals < MOST_REMOVALS) clock.after(REMOVAL_RETRY_MS, switchOff);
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
