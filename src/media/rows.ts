import type { MediaKind, MediaPart, MessageEvent, Part } from "../contract/index.ts";
import { rewriteEvent } from "../inbox/messages.ts";
import type { Store } from "../store/store.ts";
import type { Reading } from "./media.ts";

/** `outputType` is the type of the scaled image. */
export type StoredReading = Reading & { outputType?: string };

export interface Row {
  id: number;
  /** Absent for one that a tool made. */
  message?: number;
  kind: MediaKind;
  name: string;
  mimeType: string;
  /** Absent when nothing was downloaded, and `reading` then says why. */
  file?: string;
  bytes: number;
  /** Absent until it has been read. */
  reading?: StoredReading;
}

export type ReadRow = Row & { reading: StoredReading };

/** Whose an attachment is. One that a tool made has no message. */
export interface Owner {
  conversation: number;
  message?: number;
  /** Its place among `mediaPartsOf` that message. */
  part?: number;
  sendOnly?: boolean;
}

const MEDIA_KINDS = new Set<Part["type"]>(["image", "file", "audio", "video"]);

export function isMedia(part: Part): part is MediaPart {
  return MEDIA_KINDS.has(part.type);
}

/** The message's own, and then its quote's. */
export function mediaPartsOf({ parts, quote }: MessageEvent): MediaPart[] {
  return [...parts, ...(quote?.parts ?? [])].filter(isMedia);
}

export function findRow(store: Store, conversation: number, id: number): Row | undefined {
  return select(store, "conversation = ? AND id = ?", conversation, id);
}

export function isSendOnly(store: Store, id: number): boolean {
  return store.get("SELECT 1 FROM attachments WHERE id = ? AND send_only", id) !== undefined;
}

export function findPart(store: Store, message: number, part: number): Row | undefined {
  return select(store, "message = ? AND part = ?", message, part);
}

function select(store: Store, condition: string, ...values: number[]): Row | undefined {
  type Nullable = { message: number | null; file: string | null; reading: string | null };
  const row = store.get<Omit<Row, keyof Nullable> & Nullable>(
    `SELECT id, message, kind, name, mime_type AS mimeType, file, bytes, reading FROM attachments WHERE ${condition}`,
    ...values,
  );
  if (!row) return undefined;
  const { message, file, reading } = row;
  return {
    ...row,
    message: message ?? undefined,
    file: file ?? undefined,
    reading: reading ? JSON.parse(reading) : undefined,
  };
}

export function insertRow(store: Store, owner: Owner, row: Omit<Row, "id">, now: number): Row {
  const { id } = store.run(
    `INSERT INTO attachments (conversation, message, part, kind, name, mime_type, file, bytes, disk_bytes, reading, created_at,
       send_only) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[owner.conversation, owner.message ?? null, owner.part ?? null, row.kind, row.name, row.mimeType],
    ...[row.file ?? null, row.bytes, row.file ? row.bytes : 0, row.reading ? JSON.stringify(row.reading) : null, now],
    owner.sendOnly ?? false,
  );
  return { ...row, id, message: owner.message };
}

export function storeReading(store: Store, { id, kind, mimeType, reading }: Row, outputBytes: number): void {
  const sql = "UPDATE attachments SET kind = ?, mime_type = ?, reading = ?, disk_bytes = bytes + ? WHERE id = ?";
  store.run(sql, kind, mimeType, JSON.stringify(reading), outputBytes, id);
}

export function markWithheld(store: Store, id: number): void {
  const reading: Reading = { as: "nothing", failure: "withheld" };
  store.run("UPDATE attachments SET reading = ? WHERE id = ?", JSON.stringify(reading), id);
}

/** Empties the data URIs in a stored message, for each part that now has a row. */
export function dropInlineBytes(store: Store, message: number): void {
  const stored = store.get<{ event: string }>("SELECT event FROM messages WHERE id = ?", message);
  if (!stored) return;
  const event: MessageEvent = JSON.parse(stored.event);
  for (const [part, { source }] of mediaPartsOf(event).entries()) {
    if (source.kind === "data" && findPart(store, message, part)) source.uri = "";
  }
  rewriteEvent(store, message, event);
}
