import type { Clock, Conversation, Definition, NextStep } from "../src/contract/index.ts";

/** A message as the simulator sent it. Add whatever `redeliver` needs. */
export interface Said {
  /** The `id` that the event must have. Leave it out if the platform gives none and the adapter makes one. */
  id?: string;
  /** The `conversation.chat` that the event must have. */
  chat: string;
  /** Mira's id in this chat, if it is not `Platform.user`. */
  sender?: string;
}

/** What the suite makes go wrong with the next send. The harness says each in its platform's own terms. */
export type SendFault =
  /** Too fast: come back in 30 seconds. */
  | "rate-limit"
  /** The platform's own internal error. */
  | "server-error"
  /** An HTML 502 from something in front of the platform. */
  | "gateway-page"
  /** The message is taken, and the connection is reset in place of the answer. */
  | "lost-answer"
  /** This message may not be sent to this chat, by any route. */
  | "refusal"
  /** No answer, ever. */
  | "hang";

/** The faults as a platform that speaks in HTTP statuses has them. */
export const httpFaults = {
  "rate-limit": { status: 429, retryAfter: 30 },
  "server-error": { status: 500, description: "Internal Server Error" },
  "gateway-page": { status: 502 },
  "lost-answer": "apply-then-reset",
  refusal: { status: 403, description: "Forbidden" },
  hang: "hang",
} as const satisfies Record<SendFault, unknown>;

/** A running simulator, in the terms of the suite. The suite does not pace its sends, so turn rate limits off. */
export interface Platform {
  /** Points the adapter at the simulator. */
  settings: object;
  /** What must show in no error and no log. */
  secrets: string[];
  /** The account of the person "Mira". */
  user: string;
  /** Mira writes, always in the same chat of that kind, or the bot's `own` message comes back. A group's names the bot. */
  say(message: { text: string; kind: Conversation["kind"]; own?: boolean }): Said | Promise<Said>;
  /** Delivers something authentic that holds `words` but cannot be understood. It must yield no event. */
  sayMalformed(words: string): unknown;
  /** What readers see of each of the bot's messages, with the markup gone. An attachment is one entry, of any text. */
  shown(chat: string): string[];
  /** How many requests to send a message have reached the platform, failed ones included. */
  sends(): number;
  /** Spoils the next such request. */
  failSend(fault: SendFault): unknown;
  /** Closes the port. */
  down(): unknown;
  stop(): unknown;
  /** Sends a message that was acknowledged once more. Not needed if it lacks `duplicates`. */
  redeliver?(said: Said): unknown;
  /** How many messages the adapter has not acknowledged yet. Not needed if it lacks `acknowledgement`. */
  unacknowledged?(): number;
  /** For a platform that offers an unacknowledged message again only after a wait: ends the wait. Called repeatedly. */
  retryNow?(): unknown;
  /** Makes the platform refuse the credential and all tokens it gave for it. Not needed if it lacks `revocation`. */
  revoke?(): unknown;
  /** For a webhook that does not register itself. */
  deliverTo?(url: string): unknown;
  /** For a webhook: one authentic request, and forgeries of it. */
  requests?(): { authentic: RequestInit; forged: RequestInit[] };
}

/** A construct of the dialect. One that is written as plain text still works; list one that cannot hold any text. */
export type Construct = "bold" | "italic" | "strike" | "heading" | "quote" | "list" | "link" | "code" | "codeBlock";

/** What most platforms have, and some lack. */
export type Trait =
  | "privateChats"
  | "groups"
  /** A group message can name the bot. */
  | "mentions"
  /** Messages carry their sender's name. */
  | "senderNames"
  /** The platform can tell whether the adapter has taken a message: an answer, an ack frame or a later cursor. */
  | "acknowledgement"
  /** A message that was not acknowledged comes again. */
  | "redelivery"
  /** A message may come twice. */
  | "duplicates"
  /** The bot's own messages come back to it. */
  | "echo"
  /** A send is answered with the new message's id. */
  | "sentIds"
  /** A rate limit says how long to wait. */
  | "retryAfter"
  /** The platform issues the credential and says clearly when it refuses it. */
  | "revocation"
  | Construct
  | SendFault;

/**
 * Joins an adapter to its simulator. Allowances, drafts, edits, buttons and media need nothing here: the suite reads
 * them from the adapter's capabilities, numbers its sends, and has Mira write anew before an allowance runs out.
 */
export interface Harness {
  /** `turnpike verify` puts the adapter that it was asked about here, so a file that only it reads may leave this out. */
  definition: Definition;
  /** Tells several harnesses of one adapter apart in the report of `turnpike verify`. */
  name?: string;
  receives: "listen" | "webhook";
  /** What the platform lacks, each with the reason. The checks that need it are reported as not applicable. */
  lacks?: Partial<Record<Trait, string>>;
  /** Where the platform's own terms call for another step than `retry` after a 5xx, or `fatal` after a refusal. */
  next?: {
    "server-error"?: Extract<NextStep, "unknown">;
    "gateway-page"?: Extract<NextStep, "unknown">;
    refusal?: Extract<NextStep, "hold" | "login">;
  };
  /** Starts a fresh simulator, once for each check. `clock` is the adapter's: it starts at the real time and stands still. */
  simulate(clock: Clock): Platform | Promise<Platform>;
}
