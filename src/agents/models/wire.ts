import type { ModelConfig } from "../../config/config.ts";
import type { ToolSpec } from "../../tools/tool.ts";
import type { CallFragment } from "./calls.ts";
import { asCount } from "./json.ts";
import type { Completion, ModelRequest, Usage } from "./model.ts";
import type { ServerKind } from "./presets.ts";

/** Fields that a server may name in refusing a request, and that have another spelling. */
export const disputedFields = [
  "stream_options",
  "max_completion_tokens",
  "reasoning_effort",
  "reasoning_content",
] as const;

export type DisputedField = (typeof disputedFields)[number];

export type Question = Pick<ModelRequest, "messages" | "tools" | "maxTokens" | "noThinking">;

/** What decides how a request to a server is spelled. */
export interface Server {
  kind: ServerKind;
  /** Unset when the config names none and the server lists none. */
  model?: string;
  /** What to ask for. Unset leaves it to the server. */
  thinking?: boolean;
  /** The fields that it has complained of. */
  disputed?: DisputedField[];
}

/** What one event of a stream says. */
export interface Chunk {
  content?: string;
  reasoning?: string;
  /** It reasoned without showing how. */
  reasonedUnseen?: boolean;
  calls?: CallFragment[];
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
  /** The same question gives the same bytes, and the messages come last. */
  body(question: Question, config: ModelConfig, server: Server): object;
  /** `first` is the body's first character, since a server may ignore `stream`, and content types are often wrong. */
  framer(first: string, limit: number, onEvent: (event: string) => void): Framer;
  /** Undefined for an event that is not of this protocol. */
  read(event: string): Chunk | undefined;
}

/** Both wires offer tools in this form. Some servers refuse an empty list. */
export function offered(tools: ToolSpec[] = []): { tools?: { type: "function"; function: ToolSpec }[] } {
  if (tools.length === 0) return {};
  return {
    tools: tools.map(({ name, description, parameters }) => ({
      type: "function",
      function: { name, description, parameters },
    })),
  };
}

/** A request may lower the operator's token limit, but not raise it. */
export function tokenLimit(maxTokens: number, configured: unknown): number {
  return Math.min(maxTokens, asCount(configured) ?? maxTokens);
}
