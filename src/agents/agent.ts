import type { ModelFailure } from "./models/model.ts";

/** Tagged, so that what Turnpike added can later be told from what a person said. */
export interface InputPart {
  tag: "said" | "context" | "quote";
  text: string;
}

export interface UserEntry {
  role: "user";
  parts: InputPart[];
}

export interface AssistantEntry {
  role: "assistant";
  text: string;
  /** The answer was stopped or cut off. */
  interrupted?: true;
}

export type HistoryEntry = UserEntry | AssistantEntry;

export interface AgentRequest {
  history: HistoryEntry[];
  input: UserEntry;
  /** Who asked, among the accounts of every channel. */
  actor: string;
  signal: AbortSignal;
  onText(delta: string): void;
}

export type AgentEnding =
  | { kind: "complete" }
  /** The model ran into a length limit. */
  | { kind: "length" }
  /** The request's signal ended. */
  | { kind: "interrupted" }
  | { kind: "failed"; failure: ModelFailure; detail: string };

export interface AgentResult {
  ending: AgentEnding;
  /** The answer, or as much of it as there was. */
  text: string;
  /** What the session gains. */
  entries: HistoryEntry[];
  /** How many of the oldest history entries no longer fit. */
  dropped: number;
}

/** A back end. It knows no platform, and returns its expected endings as values. */
export interface Agent {
  run(request: AgentRequest): Promise<AgentResult>;
}
