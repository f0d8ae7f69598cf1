import type { AdapterContext } from "./adapter.ts";

export type LoginPhase =
  | "preparing"
  | "waiting-for-scan"
  | "scanned"
  | "waiting-for-confirmation"
  /** The phone shows a code that the operator must type. */
  | "verification-required"
  /** The method needs settings that the channel does not have yet. */
  | "credentials-required"
  /** The platform has agreed. Only the channel's health says that it is connected. */
  | "authorized"
  | "expired"
  | "failed"
  | "cancelled";

interface Waiting {
  phase: "waiting-for-scan" | "scanned" | "waiting-for-confirmation" | "verification-required";
  /** The text to draw as a QR code, when there is a new one. */
  qr?: string;
  /** The least time that the platform wants before the next step. */
  waitMs: number;
  /** For the operator, such as that a code was wrong. */
  detail?: string;
}

interface Authorized {
  phase: "authorized";
  /** New values for the channel's settings. The secret ones go to the secret store. */
  settings: Record<string, string>;
  /** The account that scanned, which is then admitted to the channel. */
  account?: string;
  detail?: string;
}

export type LoginStep = Waiting | Authorized | { phase: "expired"; detail?: string };

/**
 * One attempt's talk with the platform. The first call fetches a QR code, and each later one polls once. Waiting,
 * retrying and giving up are shared. It fails with a `PlatformError`, and only `retry` and `unknown` are tried again.
 */
export type LoginFlow = (step: { signal: AbortSignal; code?: string }) => Promise<LoginStep>;

export interface LoginMethod<Settings> {
  /** What users write after `--method`. */
  id: string;
  description: string;
  /** Settings that must have a value first. */
  requires?: string[];
  /** The platform tells who scanned, so the operator is offered to make them an admin. */
  yieldsAccount?: boolean;
  /** Imports the flow. Secrets that the channel does not have are empty. */
  load(): Promise<(settings: Settings, context: AdapterContext) => LoginFlow>;
}
