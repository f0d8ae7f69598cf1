import type { ToolCall } from "../agents/models/model.ts";
import type { LinkSettings } from "../config/schema.ts";
import type { MessageEvent } from "../contract/index.ts";
import type { Store } from "../store/store.ts";
import type { Arguments } from "../tools/tool.ts";

/** What a call waits for: an admin's approval, the actor's own confirmation, or someone's personal credential. */
export type RequestKind = "approval" | "confirmation" | "credential";

/** The ways in which a request ends without its call. */
export type Unrun = "denied" | "withdrawn" | "expired";

/** A `resumable` one has been granted, and its turn has not yet gone on. */
export type RequestState = "pending" | "resumable" | "granted" | Unrun;

/** One request to run one exact tool call. */
export interface AuthRequest {
  code: string;
  kind: RequestKind;
  channel: string;
  conversation: number;
  /** The private conversation in which the call is to run, if it was asked for in a group and may not run there. */
  answer_in: number | null;
  turn: number;
  agent: string;
  /** The message that led to it. It keeps its words only if it is to be answered in another conversation. */
  request: MessageEvent;
  /** The account that asked. */
  requester: number;
  /** The account whose confirmation or credential it needs, and whose request it is. An approval is any admin's. */
  subject: number | null;
  server: string | null;
  /** The secret in its sign-in link. */
  ticket: string | null;
  tool: string;
  /** As the model made it. */
  call: ToolCall;
  /** Exactly as it will run. */
  input: Arguments;
  /** What the call will do, in words for whoever confirms it. It may hold a memory's, so a decision clears it. */
  effect: string | null;
  workspace: string | null;
  /** What a grant leads to: a child turn, a word to an agent that waits inside its turn, or nothing. */
  sequel: "child" | "waiter" | "none";
  /** The deliveries that took its question to other chats. Null if the throttle held it back. */
  deliveries: number[] | null;
  /** The other turns whose replies show it. */
  shown_in: number[];
  state: RequestState;
  decided_by: string | null;
  /** The link's setting when it was granted. */
  resume: LinkSettings["resume"] | null;
  resume_at: number | null;
  /** The message that runs the call. */
  child: number | null;
  created_at: number;
  expires_at: number;
}

/** Spelt as the partial index spells it, which is what lets SQLite use that. */
export const OPEN = "state IN ('pending', 'resumable')";

const IN_JSON = ["request", "call", "input", "deliveries", "shown_in"];

export function selectRequests(store: Store, condition: string, ...values: (string | number | null)[]): AuthRequest[] {
  const sql = `SELECT a.*, c.channel FROM approvals a
    CROSS JOIN (SELECT id, channel FROM conversations) c ON c.id = a.conversation WHERE ${condition}`;
  return store.all<Record<string, unknown>>(sql, ...values).map((row) => {
    for (const column of IN_JSON) row[column] = JSON.parse(row[column] as string);
    return row as unknown as AuthRequest;
  });
}

export function requestByCode(store: Store, code: string): AuthRequest | undefined {
  return selectRequests(store, "code = ?", code.toUpperCase())[0];
}

/** Call inside a write. */
export function markShown(store: Store, code: string, turn: number): void {
  store.run("UPDATE approvals SET shown_in = json_insert(shown_in, '$[#]', ?) WHERE code = ?", turn, code);
}

export function insertRequest(store: Store, { channel: _, ...row }: AuthRequest): void {
  const values = Object.entries(row).map(([column, value]) =>
    IN_JSON.includes(column) && value !== null ? JSON.stringify(value) : (value as string | number | null),
  );
  store.run(`INSERT INTO approvals (${Object.keys(row)}) VALUES (${values.map(() => "?")})`, ...values);
}
