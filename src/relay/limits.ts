// Both ends go by these, so they belong to the protocol and are not settings.
import { SECOND } from "../runtime/clock.ts";

export interface Rate {
  perSecond: number;
  burst: number;
}

export const MOST_FRAME_BYTES = 1024 * 1024;
/** Of what a peer has yet to read. */
export const MOST_UNSENT_BYTES = 4 * MOST_FRAME_BYTES;
export const MOST_ACCOUNTS = 10_000;
export const MOST_ROOMS_OWNED = 50;
export const MOST_ROOMS_LISTED = 500;
export const MOST_GUESTS = 100;
export const LONGEST_TITLE = 200;
export const LONGEST_LABEL = 64;
export const LONGEST_TEXT = 32_000;

/** Requests that wait for their answers: those that one account made, and those that one owner was given. */
export const MOST_WAITING_ASKS = 16;
export const MOST_WAITING_CALLS = 64;

export const ASKS: Rate = { perSecond: 10, burst: 40 };
export const CALLS: Rate = { perSecond: 30, burst: 100 };
/** Refusing takes work too, so a peer that goes on past this is cut off. */
export const FRAMES: Rate = { perSecond: 100, burst: 400 };
export const DIALS: Rate = { perSecond: 1, burst: 20 };

/** Under the minute after which reverse proxies commonly drop a quiet connection. */
export const HEARTBEAT_MS = 25 * SECOND;
/** For an owner's answer, and for the answer to a heartbeat. */
export const ANSWER_MS = 10 * SECOND;
export const SILENCE_MS = 3 * HEARTBEAT_MS;
