/** Why an external agent gave no whole answer. Each has a notice for the chat. */
export type AgentFailure =
  /** The program is missing, or did not get as far as a session. */
  | "start"
  | "login"
  | "crashed"
  | "garbled"
  /** It answered a request with an error. */
  | "error"
  | "refused"
  | "timeout"
  /** No process became free before the turn's deadline. */
  | "busy"
  /** Turnpike itself, or the agent's session, ended while the agent had the message. */
  | "interrupted";

/** The message is for the operator, and completes "the agent ...". It may echo the agent, so redact it. */
export class AgentError extends Error {
  override readonly name = "AgentError";

  constructor(
    readonly kind: AgentFailure,
    message: string,
    readonly cure?: string,
  ) {
    super(message);
  }

  describe(agent: string): string {
    return [`agents.${agent} ${this.message}`, this.cure].filter(Boolean).join(". ");
  }
}
