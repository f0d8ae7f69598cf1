import type { ConnectionContext } from "./adapter.ts";
import type { PlatformEvent } from "./events.ts";
import type { Attachment } from "./messages.ts";

export interface WebhookRequest {
  headers: Headers;
  query: URLSearchParams;
  body: Uint8Array;
}

declare const verified: unique symbol;

/** A request whose signature has been checked, with its body decoded. Only the webhook entry can make one. */
export interface Verified {
  readonly [verified]: true;
  readonly headers: Headers;
  readonly query: URLSearchParams;
  readonly text: string;
}

/** How a message ended, for a caller that waited. */
export interface Ending {
  outcome: "replied" | "silent" | "blocked" | "stopped" | "failed" | "refused";
  /** Why there is no answer, as a short code. */
  reason?: string;
  replies: { text: string; attachment?: Attachment }[];
}

export interface Payload {
  events: PlatformEvent[];
  /** The acknowledgement, given once the events are stored. */
  acknowledge(): Response;
  /** Set when the caller keeps its request open for the replies to the one message in `events`. */
  answer?(ending: Ending): Response | Promise<Response>;
}

/** The steps run in the order they are listed, and none runs without a credential. */
export interface Webhook {
  /** Answers the platform's check of the address, which may be unsigned. It can never yield a message. */
  challenge?(request: WebhookRequest, credential: string): Response | undefined;
  /** Compares in constant time, over the raw bytes. */
  verify(request: WebhookRequest, credential: string): boolean | Promise<boolean>;
  /** Decrypts, where the platform encrypts. */
  decode?(body: Uint8Array, credential: string): Uint8Array;
  /** Throws `BadPayload` for a body that no retry can mend. */
  parse(request: Verified): Payload | Promise<Payload>;
  /**
   * Registers `url` with the platform, then keeps asking it whether deliveries arrive, until `context.signal` ends.
   * Supervised like a listener.
   */
  register?(url: string, context: ConnectionContext): Promise<void>;
}
