import type { ToolSpec } from "../tools/tool.ts";
import type { AgentFailure } from "./acp/failure.ts";
import type { ModelError, ModelFailure, ToolCall, Usage } from "./models/model.ts";

/** Tagged, so that what Turnpike added can later be told from what a person said. */
export type InputPart = PartContent & {
  /** Set on what is not the asker's own: whose it is, by their id on the channel. */
  sender?: string;
};

type PartContent =
  | { tag: "said" | "context" | "quote" | "heard" | "summary"; text: string }
  /** `file` is the attachment, if the agent is to be given the file itself. */
  | { tag: "attachment"; text: string; file?: number }
  /** A recalled memory. `digest` is of its whole text as it was then. */
  | { tag: "memory"; text: string; memory: number; digest: number }
  /** `text` names the image. Its bytes stay in the attachment. */
  | { tag: "image"; text: string; attachment: number };

export interface UserEntry {
  role: "user";
  parts: InputPart[];
  /** Who asked. The entries that follow, up to the next of this role, are theirs too. */
  sender?: string;
}

export interface AssistantEntry {
  role: "assistant";
  text: string;
  calls?: ToolCall[];
  reasoning?: string;
  /** The answer was stopped or cut off. */
  interrupted?: true;
}

export interface ToolEntry {
  role: "tool";
  callId: string;
  name: string;
  text: string;
}

export type HistoryEntry = UserEntry | AssistantEntry | ToolEntry;

export interface ModelUse extends Usage {
  model: string;
  ms: number;
}

/** What every request to an agent has. */
export interface Situation {
  prompt: string;
  tools: ToolSpec[];
  /** Stands for all that came before `history`. */
  summary?: string;
  history: HistoryEntry[];
  /** Who asked, among the accounts of every channel. */
  actor: string;
  signal: AbortSignal;
  image(attachment: number): Promise<string | undefined>;
  onUse(use: ModelUse): void;
}

export interface AgentRequest extends Situation {
  input: UserEntry;
  /** The tool calls, with their results, that an earlier run of this turn has made. */
  steps: HistoryEntry[];
  /** Ends the model's work, but lets a running tool finish. */
  steered: AbortSignal;
  onText(delta: string): void;
  /** Whether a request is waiting for the model to be free. */
  onQueued(queued: boolean): void;
  runTool(call: ToolCall, maxBytes: number): Promise<CallOutcome>;
}

export interface CallOutcome {
  text: string;
  /** The call awaits an approval, which ends the turn. */
  blocked?: boolean;
  /** It changed nothing, so making it again is harmless. */
  readOnly?: boolean;
}

export type AgentEnding =
  | { kind: "complete" | "silent" | "blocked" }
  /** The model's last reply had no words, though earlier rounds may have. */
  | { kind: "empty" }
  /** The model ran into a length limit, with some of the answer written or, in `thought`, none. */
  | { kind: "length" | "thought" }
  | { kind: "tool-loop" | "bad-call" }
  /** One of the request's signals ended. */
  | { kind: "interrupted" }
  /** An external agent gave no whole answer. */
  | { kind: "broke"; failure: AgentFailure; detail: string }
  | { kind: "failed"; failure: ModelFailure; detail: string };

/** What the session is to lose. */
export interface Losses {
  /** How many of the oldest history entries no longer fit. */
  dropped: number;
  /** How many of the oldest ones have no room for their images any more. */
  faded: number;
  /** How many of the newest ones the model refused. */
  refused: number;
  /** The model refused older history too, so the summary and all that is dropped must never be sent again. */
  summaryRefused: boolean;
}

export interface AgentResult extends Losses {
  ending: AgentEnding;
  /** The answer, or as much of it as there was. */
  text: string;
  /** What the session gains. */
  entries: HistoryEntry[];
  /** The input has images that the model did not see. */
  blind: boolean;
  /** What was wrong with a model that might have seen them. */
  sightFailure?: ModelError;
  /** The session is near the end of the context or past it, and should be summarised. */
  crowded: boolean;
  /** What else the chat is to be told. */
  notes?: string[];
  /** What the operator should know of a turn that has not failed. */
  detail?: string;
}

export interface Summary {
  text: string;
  /** How many of the oldest history entries it stands for. */
  covers: number;
}

/** A back end. It knows no platform, and returns its expected endings as values. */
export interface Agent {
  run(request: AgentRequest): Promise<AgentResult>;
  /** Of the whole history when a person asks, else of its oldest part. Undefined if the model wrote none. */
  summarize(situation: Situation, asker: "person" | "background"): Promise<Summary | undefined>;
  /** A short yes or no, outside any session. */
  judge(question: string, situation: Pick<Situation, "actor" | "signal" | "onUse">): Promise<boolean>;
  /** How much text one attachment, tool result or piece of context may take. */
  shareBytes(signal: AbortSignal): Promise<number>;
}
