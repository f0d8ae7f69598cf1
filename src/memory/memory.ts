import type { Door } from "../commands/command.ts";

/** From the narrowest to the widest. */
export const SCOPES = ["session", "conversation", "user", "channel", "agent", "global"] as const;
export type Scope = (typeof SCOPES)[number];

export function isWide(scope: Scope): boolean {
  return SCOPES.indexOf(scope) > SCOPES.indexOf("user");
}

/** Who may read a memory within its scope: its author in private, the chat that it was written in, or everyone. */
export type Visibility = "private" | "chat" | "shared";

/** All that decides who reads a memory, but for its sensitivity and expiry. */
export interface Shelf {
  scope: Scope;
  visibility: Visibility;
  /** The scope's agent, thread or session. */
  home: string;
  /** 0 unless it is private or of the user scope. */
  account: number;
  channel: string;
  /** Empty where it does not matter. */
  chat: string;
  organization: string;
}

/** Where a memory's text comes from. */
export interface Source {
  author: number;
  door: Door;
  conversation: number | null;
  private: boolean;
}

export interface Content {
  text: string;
  /** A named one is a note: it is read only on request, and writing the name again replaces it. */
  name: string | null;
  pinned: boolean;
  sensitive: boolean;
  expiresAt: number | null;
}

export interface Memory extends Shelf, Source, Content {
  id: number;
  shelf: number;
  writtenAt: number;
}

/** What is needed to look on a shelf. */
export type Shelved = Pick<Memory, "shelf" | "scope" | "account">;
