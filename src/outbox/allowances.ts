import type { Allowance, ReplyTarget } from "../contract/index.ts";
import { FROM_PLATFORM } from "../inbox/messages.ts";
import type { Services } from "../runtime/services.ts";

/** One send, taken from the allowance that a user's message gave. */
export interface Booking {
  message: number;
  inReplyTo: ReplyTarget;
  sequence: number;
}

interface Open {
  message: number;
  inReplyTo: ReplyTarget;
  left: number;
}

const MOST_CONSIDERED = 20;

/** The count of one conversation's sends against each message that allows some. All but reading needs a write. */
export class Ledger {
  constructor(
    private readonly services: Services,
    private readonly conversation: number,
    private readonly allowance: Allowance,
  ) {}

  /** How many sends progress must leave for the answer, whose length nobody knows yet. */
  get reserve(): number {
    return Math.ceil(this.allowance.sends / 2);
  }

  /** Takes a send if more than `keep` are left: from the message `preferred`, else from the newest that has any. */
  book(preferred: string | undefined, keep: number): Booking | undefined {
    const open = this.#open().filter(({ left }) => left > keep);
    const chosen = open.find(({ inReplyTo }) => inReplyTo.id === preferred) ?? open[0];
    if (!chosen) return undefined;
    const { sequence } = this.services.store.get<{ sequence: number }>(
      "INSERT INTO allowances VALUES (?, 1, 1) ON CONFLICT DO UPDATE SET used = used + 1, sequence = sequence + 1 RETURNING sequence",
      chosen.message,
    ) as { sequence: number };
    return { message: chosen.message, inReplyTo: chosen.inReplyTo, sequence };
  }

  /** Whether a send that was booked on this message may still be made. */
  isCurrent(message: number): boolean {
    return this.#open().some((open) => open.message === message);
  }

  get isSpent(): boolean {
    return this.#open().every(({ left }) => left <= 0);
  }

  /** For a send that the platform refused. Its number is not given out again. */
  refund(message: number): void {
    this.services.store.run("UPDATE allowances SET used = used - 1 WHERE message = ?", message);
  }

  /** The platform's word counts for more than our arithmetic. */
  close(message: number): void {
    this.services.store.run("UPDATE allowances SET used = ? WHERE message = ?", Number.MAX_SAFE_INTEGER, message);
  }

  /** The messages whose window is open, newest first. */
  #open(): Open[] {
    const { store } = this.services;
    const { per, sends, windowMs } = this.allowance;
    const rows = store.all<{ message: number; id: string; context: string | null; at: number; used: number }>(
      `SELECT m.id AS message, platform_id AS id, event -> 'replyContext' AS context, coalesce(used, 0) AS used,
         min(received_at, coalesce(event ->> 'sentAt', received_at)) AS at
       FROM messages m LEFT JOIN allowances ON message = m.id
       WHERE conversation = ? AND ${FROM_PLATFORM} ORDER BY m.id DESC LIMIT ${per === "chat" ? 1 : MOST_CONSIDERED}`,
      this.conversation,
    );
    return rows
      .filter(({ at }) => !store.ages.hasPassed(windowMs, at))
      .map(({ message, id, context, used }) => ({
        message,
        inReplyTo: { id, replyContext: context === null ? undefined : JSON.parse(context) },
        left: sends - used,
      }));
  }
}
