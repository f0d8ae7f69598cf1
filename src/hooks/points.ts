import type { Conversation, Sender } from "../contract/index.ts";
import type { Arguments } from "../tools/tool.ts";

export interface Place {
  channel: string;
  conversation: Conversation;
}

export interface TurnPlace extends Place {
  agent: string | undefined;
  sender: Sender & { admin: boolean };
}

/** What each hook is given, by the name that a hook file exports it under. */
export interface HookEvents {
  /** Before the agent sees what someone wrote, said, attached or linked to. `attachment` is a file's name. */
  messageReceived: TurnPlace & {
    text: string;
    kind: "message" | "transcript" | "document" | "preview";
    quote?: string;
    attachment?: string;
  };
  /** Before anything that a turn says is stored for sending. `attachment` is a file's name. */
  messageSending: TurnPlace & { text: string; kind: "answer" | "notice" | "tool"; attachment?: string };
  /** After the platform has taken one message. */
  messageSent: Place & { text: string; id?: string };
  beforeTool: TurnPlace & { tool: string; input: Arguments; workspace?: string };
  afterTool: TurnPlace & { tool: string; input: Arguments; result: string; failed: boolean; workspace?: string };
}

export type HookPoint = keyof HookEvents;

/** The fields that a hook may return new values for. */
export interface Rewritable {
  messageReceived: "text" | "quote";
  messageSending: "text";
  messageSent: never;
  beforeTool: "input";
  afterTool: "result";
}

/** Why an event goes no further. A hook that failed counts as cancelling. */
export interface Cancelled {
  cancelled: string;
  failed: boolean;
}

/** The event as the last hook left it, if none cancelled. */
export type Hooked<Point extends HookPoint> = { event: HookEvents[Point] } | Cancelled;
