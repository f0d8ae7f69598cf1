import type { LiveChannel } from "../channels/channel.ts";
import type { Attachment, MediaKind, MessageEvent } from "../contract/index.ts";

/** Why an attachment cannot be used. Each has a notice for the chat. */
export type MediaFailure =
  | "too-large"
  | "download"
  /** Video, archives and whatever else is kept but cannot be read. */
  | "unsupported"
  | "documents-off"
  | "damaged"
  | "encrypted"
  | "not-utf8"
  /** Of a kind that may be a scan. */
  | "no-text"
  | "empty"
  /** A hook refused its words. */
  | "withheld"
  /** Reading it passed the limit of time or memory. */
  | "too-complex"
  /** It is longer than a message can hold, and the agent has no tool for reading on. */
  | "only-start"
  | "no-transcriber"
  | "not-heard";

/** What an agent can have of an attachment. */
export type Reading =
  | { as: "image" }
  /** `cut` when the document had more text than `media.max_text_bytes`. */
  | { as: "document"; textBytes: number; cut?: true }
  | { as: "speech"; text: string }
  | { as: "nothing"; failure: MediaFailure /** For the operator. */; detail?: string };

export interface ReadAttachment {
  id: number;
  /** By its bytes, where they tell. */
  kind: MediaKind;
  /** Safe to show, and never a path. */
  name: string;
  /** It belongs to the message that this one quotes. */
  quoted: boolean;
  reading: Reading;
}

export interface MediaMessage {
  id: number;
  conversation: number;
  event: MessageEvent;
}

export interface Page {
  text: string;
  page: number;
  pages: number;
}

/** Attachments: files beside the database, each reachable only from its own conversation. */
export interface Media {
  /** Starts a stored message's downloads, so that they do not wait for its turn. It never throws. */
  receive(channel: LiveChannel, message: MediaMessage): void;
  /**
   * The message's media parts and then its quote's, in order, downloaded and read. Work that has been done is not done
   * again, also after a restart. It throws only the signal's reason.
   */
  read(channel: LiveChannel, message: MediaMessage, signal: AbortSignal): Promise<ReadAttachment[]>;
  /** The scaled image as a data URL, or undefined once it has been removed. */
  image(conversation: number, id: number): Promise<string | undefined>;
  /**
   * Pages count from 1, and are cut between characters. One past the end has no text. A message's document has none
   * before `read`, which a message that the hooks have not let through never reaches.
   */
  page(conversation: number, id: number, page: number, pageBytes: number): Promise<Page | undefined>;
  /** Puts its words out of every later turn's reach. */
  withhold(id: number): Promise<void>;
  /** The original, for sending. Its content is read from disk only when it is used. */
  open(conversation: number, id: number): Attachment | undefined;
  /** Stores a copy of something that a tool made or is about to send. Throws an error that names the limit. */
  keep(conversation: number, name: string, content: Blob): Promise<number>;
  /** As `keep`, for a file that no agent may read or send, and that is removed soon after its delivery. */
  keepSendOnly(conversation: number, name: string, content: Blob): Promise<number>;
  /** As `open`, for an id that a model has chosen. */
  openForAgent(conversation: number, id: number): Attachment | undefined;
  /** Applies the retention limits. A file that a waiting message or an unsent delivery needs stays. */
  sweep(): Promise<void>;
  close(): Promise<void>;
}
