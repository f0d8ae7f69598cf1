/** What the caller should do next. */
export type NextStep =
  /** Nothing happened, or repeating is harmless. */
  | "retry"
  /** The request left and no answer came. */
  | "unknown"
  /** The markup was refused: send the same content as plain text. */
  | "plainer"
  /** The text was too long after all: send it in smaller parts. */
  | "shorter"
  /** This draft or edit cannot be made: use an ordinary message. */
  | "anew"
  /** The right to reply has lapsed: keep the message until the user writes again. */
  | "hold"
  /** The credential or a setting was refused: nothing works until the operator acts. */
  | "login"
  /** This call can never succeed. */
  | "fatal";

export interface PlatformErrorDetails {
  /** The wait that the platform asked for. No call is made to that chat meanwhile. */
  retryAfterMs?: number;
  /** What the operator can do about it, as a sentence. */
  cure?: string;
}

/** The message names the cause for an operator. It never holds a secret or what a user wrote. */
export class PlatformError extends Error {
  override readonly name = "PlatformError";

  constructor(
    readonly next: NextStep,
    message: string,
    readonly details: PlatformErrorDetails = {},
  ) {
    super(message);
  }
}

/** A verified webhook body that cannot be understood. The caller gets a 400 with this message. */
export class BadPayload extends Error {
  override readonly name = "BadPayload";
}
