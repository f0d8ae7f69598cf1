import type { Allowance, ReplyTarget } from "../contract/index.ts";
import type { Services } from "../runtime/services.ts";
import { Ledger } from "./allowances.ts";
import { type Delivery, holdQueued, replyTargetJson, updateDelivery } from "./deliveries.ts";

/** By what right a delivery is sent. */
export interface Route {
  /** Absent for a proactive send. */
  inReplyTo?: ReplyTarget;
  sequence?: number;
  /** The message whose allowance it uses. */
  booked?: number;
  /** An earlier attempt went under the same number. */
  again?: boolean;
  /** Nothing can follow it until the user writes, and more is waiting. */
  last?: boolean;
}

const SPENT = "the platform allows no more replies until the user writes again";

/**
 * Finds a delivery's route under an allowance: the message that it answers, a newer one, or a proactive send.
 * With none, it is held, or dropped if it is only progress. Call inside a write.
 */
export function takeRoute(services: Services, allowance: Allowance, delivery: Delivery): Route | undefined {
  const { store, clock } = services;
  const { id, conversation, booked_message: booked, sequence, aside, attachment } = delivery;
  const ledger = new Ledger(services, conversation, allowance);
  const answered: ReplyTarget | undefined = delivery.in_reply_to ? JSON.parse(delivery.in_reply_to) : undefined;
  const isLast = (): boolean =>
    !allowance.proactive &&
    ledger.isSpent &&
    store.get(
      "SELECT 1 FROM deliveries WHERE conversation = ? AND state = 'queued' AND id != ? AND NOT aside",
      conversation,
      id,
    ) !== undefined;
  if (booked !== null && sequence !== null && ledger.isCurrent(booked)) {
    return { inReplyTo: answered, sequence, booked, again: true, last: isLast() };
  }

  const isProgress = aside === 1 && attachment === null;
  const booking = ledger.book(answered?.id, isProgress ? ledger.reserve : aside);
  updateDelivery(store, id, { booked_message: booking?.message ?? null, sequence: booking?.sequence ?? null });
  if (booking) {
    updateDelivery(store, id, { in_reply_to: replyTargetJson(booking.inReplyTo) });
    return { inReplyTo: booking.inReplyTo, sequence: booking.sequence, booked: booking.message, last: isLast() };
  }
  if (isProgress) {
    const detail = "it was dropped, to keep the platform's few sends for the answer";
    updateDelivery(store, id, { state: "expired", ended_at: clock.now(), detail });
  } else if (aside === 1 && !ledger.isSpent) {
    updateDelivery(store, id, { state: "held", detail: SPENT });
  } else if (allowance.proactive) {
    return {};
  } else {
    holdQueued(store, conversation, SPENT);
  }
  return undefined;
}
