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

/** What an adapter can do in one conversation. */
export interface Capabilities {
  dialect: Dialect;
  textLimit: TextLimit;
  /** The mode to use unless the operator chooses another. */
  streaming: StreamingMode;
  /** The least time between two updates of a draft. */
  draftIntervalMs?: number;
  pacing?: { chat?: Rate; channel?: Rate };
  /** For how long the platform drops a send that repeats an earlier `key`. */
  idempotentForMs?: number;
  /** The kinds that can be sent, each with its largest size in bytes. */
  media?: Partial<Record<MediaKind, number>>;
  buttons?: boolean;
  threads?: boolean;
}
