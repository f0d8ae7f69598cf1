import type { Closure } from "../availability/closure.ts";
import type { Config } from "../config/config.ts";
import type { LinkSettings } from "../config/schema.ts";
import type { Ending, Sender } from "../contract/index.ts";
import type { TurnPlace } from "../hooks/points.ts";
import type { AccessRefusal } from "../inbox/access.ts";
import type { StoredMessage } from "../inbox/messages.ts";
import type { Notices } from "../notices/index.ts";
import type { Address } from "../outbox/outbox.ts";
import { destinationOf, type Reply } from "../outbox/replies.ts";
import type { Meter } from "./usage.ts";

export interface Actor extends Sender {
  admin: boolean;
  /** Its row among the accounts, or `NO_ACCOUNT` if that has been erased. */
  account: number;
}

export const NO_ACCOUNT = 0;
/** The id of what the operator does from a shell, which has no message and no record. */
export const NO_TURN = 0;

/** One run for one sender's messages. Everything in it is frozen when it starts. */
export interface Turn {
  /** The id of its first message, so a turn that is run again finds what it left. */
  id: number;
  messages: [StoredMessage, ...StoredMessage[]];
  actor: Actor;
  address: Address;
  config: Config;
  notices: Notices;
  startedAt: number;
  meter: Meter;
  /** Ends with an `Interruption`. */
  signal: AbortSignal;
  /** Ends when the actor sends a correction, and the turn is to be run again with it. */
  steered: AbortSignal;
  /** Absent if the sender may no longer reach one here. */
  agent?: string;
  /** Set if its link's working hours keep the agent from these messages. */
  closure?: Closure;
}

export interface LinkedTurn extends Turn {
  agent: string;
  link: LinkSettings;
}

/** A refusal is why its actor has lost the right to an external agent. */
export type Interruption = "stopped" | "shutdown" | { refusal: AccessRefusal };

export interface TurnResult {
  outcome: Ending["outcome"];
  /** Why there is no whole answer, as a short code. */
  reason?: string;
  /** The cause and the cure, for the operator only. */
  detail?: string;
  replies: Reply[];
  /** Earlier parts of the answer have already been posted. */
  continued?: boolean;
  firstTextAt?: number;
  /** The blocked turn that this one continues. */
  parent?: number;
  /** A hook kept the agent's own words from the chat. */
  withheld?: boolean;
  /** Runs in the commit that ends the turn, with the result as the hooks left it. */
  write?(final: TurnResult): void;
}

export function revokedFor({ signal }: Turn): AccessRefusal | undefined {
  const reason: Interruption | undefined = signal.reason;
  return typeof reason === "object" ? reason.refusal : undefined;
}

export function notice(text: string): TurnResult {
  return { outcome: "replied", replies: [{ plain: text }] };
}

export function failure(reason: string, text: string, detail?: string): TurnResult {
  return { outcome: "failed", reason, detail, replies: [{ plain: text }] };
}

export const HOOK_FAILED = "hook-failed";

/** Its notice is fixed, and so can skip the hooks. */
export function hookFailure({ notices }: Turn, detail: string): TurnResult {
  return failure(HOOK_FAILED, notices.hookFailed, detail);
}

export function placeOf({ address, agent, actor: { account: _, ...sender } }: Turn): TurnPlace {
  return { channel: address.channel.name, conversation: destinationOf(address).conversation, agent, sender };
}
