import type { Arguments, ToolSpec } from "../../tools/tool.ts";

export interface ToolCall {
  id: string;
  name: string;
  input: Arguments;
}

export type ChatMessage =
  | { role: "system"; content: string }
  /** `images` are data URLs. */
  | { role: "user"; content: string; images?: string[] }
  /** `reasoning` is sent only to a provider that needs it back. */
  | { role: "assistant"; content: string; calls?: ToolCall[]; reasoning?: string }
  | { role: "tool"; content: string; callId: string; name: string };

export interface Usage {
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
}

export interface ModelRequest {
  messages: ChatMessage[];
  tools?: ToolSpec[];
  maxTokens?: number;
  /** Switches reasoning off for this request, where the server has a switch. */
  noThinking?: boolean;
  /** Fails at once when the server is down, since there is another model to try. */
  impatient?: boolean;
  /** Called when the request has its slot. */
  onStart?(): void;
  /** Who is waiting. The server's slots go round the waiting actors in turn. */
  actor: string;
  /** Background work runs only while no person is waiting. */
  priority: "person" | "background";
  signal: AbortSignal;
  /** Each new piece of the answer. Never reasoning. */
  onText(delta: string): void;
}

export interface Completion {
  text: string;
  /** `length` when the answer ran into the context, a token limit or `max_answer_characters`. */
  finish: "stop" | "length";
  usage?: Usage;
  /** Only whole calls, whose arguments are a JSON object. */
  calls?: ToolCall[];
  /** The names of calls whose arguments were cut off or are no JSON object. */
  brokenCalls?: string[];
  /** The thoughts behind a reply that has calls. */
  reasoning?: string;
  /** Whether it reasoned at all. */
  reasoned?: boolean;
}

export type ModelFailure =
  /** No connection, or still overloaded after the retries. */
  | "unreachable"
  /** The key is missing, unresolved or refused. */
  | "key"
  | "balance"
  /** The address or the model's name is wrong. */
  | "not-found"
  /** The prompt does not fit the context. */
  | "overflow"
  /** The model takes no tools. `facts` says so from now on. */
  | "no-tools"
  /** The model takes no images, which `facts` says from now on, or it refused one of these. */
  | "image"
  /** The server refuses this request for another reason. */
  | "rejected"
  | "timeout"
  /** The stream ended without a finish marker. */
  | "cut";

/** The message is for the operator and names the cause and the cure. It may echo the server, so redact it. */
export class ModelError extends Error {
  override readonly name = "ModelError";

  constructor(
    readonly kind: ModelFailure,
    message: string,
  ) {
    super(message);
  }
}

export interface ModelFacts {
  /** The setting, else what the server tells, else a cautious guess. */
  contextTokens: number;
  /** Undefined while nothing has told either way, and then worth trying. */
  vision?: boolean;
  tools?: boolean;
}

export interface Model {
  /** Asks the server once, and remembers. Throws a `ModelError`. */
  facts(signal: AbortSignal, impatient?: boolean): Promise<ModelFacts>;
  /** Waits for a slot, then streams one answer. Throws a `ModelError`, or `signal.reason` once that has ended. */
  complete(request: ModelRequest): Promise<Completion>;
}
