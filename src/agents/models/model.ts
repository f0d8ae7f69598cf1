export interface ChatMessage {
  role: "system" | "user" | "assistant";
  content: string;
}

export interface Usage {
  promptTokens: number;
  cachedTokens: number;
  completionTokens: number;
}

export interface ModelRequest {
  messages: ChatMessage[];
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
}

export interface Model {
  /** Asks the server once, and remembers. Throws a `ModelError`. */
  facts(signal: AbortSignal): Promise<ModelFacts>;
  /** Waits for a slot, then streams one answer. Throws a `ModelError`, or `signal.reason` once that has ended. */
  complete(request: ModelRequest): Promise<Completion>;
}
