import type { ModelConfig } from "../../config/config.ts";
import type { ChatMessage, Completion, Usage } from "./model.ts";

/** What decides how a request to a server is spelled. */
export interface Server {
  kind: "llama" | "ollama" | "vllm" | "deepseek" | "other";
  /** Unset when the config names none and the server lists none. */
  model?: string;
  /** What to ask for. Unset leaves it to the server. */
  thinking?: boolean;
  refusesStreamOptions?: boolean;
}

/** What one event of a stream says. */
export interface Chunk {
  content?: string;
  reasoning?: string;
  finish?: Completion["finish"];
  usage?: Usage;
  /** Nothing follows. */
  last?: boolean;
  /** The event is an error. */
  failed?: boolean;
}

/** Cuts a stream into events. `feed` returns false once an event has outgrown the limit. */
export interface Framer {
  feed(text: string): boolean;
  end(): void;
}

/** One chat protocol. It only translates: deadlines, retries and thoughts are handled once, above it. */
export interface Wire {
  readonly path: string;
  body(messages: ChatMessage[], config: ModelConfig, server: Server): object;
  /** `first` is the body's first character, since a server may ignore `stream`, and content types are often wrong. */
  framer(first: string, limit: number, onEvent: (event: string) => void): Framer;
  /** Undefined for an event that is not of this protocol. */
  read(event: string): Chunk | undefined;
}
