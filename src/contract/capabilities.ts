import type { Dialect } from "./dialect.ts";
import type { MediaKind } from "./messages.ts";

/**
 * - `native`: the platform's own draft (`Adapter.draft`).
 * - `edit`: one message, rewritten as text arrives (`Adapter.edit`).
 * - `multi`: each finished paragraph as a message of its own.
 * - `buffered`: nothing until the answer is whole.
 */
export type StreamingMode = "native" | "edit" | "multi" | "buffered";

export interface TextLimit {
  size: number;
  unit: "utf16" | "codepoints" | "bytes";
  /** False where the platform measures only what is left once it has parsed the markup. */
  countsMarkup: boolean;
  /** The most styled ranges, such as bold runs and links, that one message may hold. */
  styles?: number;
}

/** `burst` calls at once, then one every `intervalMs`. */
export interface Rate {
  intervalMs: number;
  burst: number;
}

/** The platform takes only so many sends, for so long, after a user's message. Shared code keeps the count. */
export interface Allowance {
  sends: number;
  windowMs: number;
  /** `message`: each one has an allowance of its own. `chat`: the newest replaces all before it. */
  per: "message" | "chat";
  /** Once it is spent, a send with no `inReplyTo` is worth a try. Otherwise the text is held. */
  proactive: boolean;
  /** The platform drops a send that repeats an earlier one's `inReplyTo` and `sequence`. */
  idempotent?: boolean;
}

/** What an adapter can do in one conversation. */
export interface Capabilities {
  dialect: Dialect;
  textLimit: TextLimit;
  /** The mode to use unless the operator chooses another. */
  streaming: StreamingMode;
  /** The least time between two updates of a draft. */
  draftIntervalMs?: number;
  /** For a platform that meters calls: a turn makes at most this many updates, further and further apart. */
  maxDraftUpdates?: number;
  allowance?: Allowance;
  pacing?: { chat?: Rate; channel?: Rate };
  /** For how long the platform drops a send that repeats an earlier `key`. */
  idempotentForMs?: number;
  /** The kinds that can be sent, each with its largest size in bytes. */
  media?: Partial<Record<MediaKind, number>>;
  buttons?: boolean;
  threads?: boolean;
}
