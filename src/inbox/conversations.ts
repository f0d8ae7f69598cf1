import type { Conversation, Sender } from "../contract/index.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";

export interface StoredConversation extends Conversation {
  id: number;
  channel: string;
}

interface Row extends Omit<StoredConversation, "title"> {
  title: string | null;
}

export function conversationById(store: Store, id: number): StoredConversation | undefined {
  const row = store.get<Row>("SELECT id, channel, chat, thread, kind, title FROM conversations WHERE id = ?", id);
  return row && { ...row, thread: row.thread || undefined, title: row.title ?? undefined };
}

/** Creates the conversation if it is new, marks it active, and returns its id. */
export function touchConversation(
  { store, clock }: Services,
  channel: string,
  { chat, thread = "", kind, title }: Conversation,
  speaker: Pick<Sender, "id">,
): number {
  const peer = kind === "private" ? speaker.id : null;
  const values = [kind, title ?? null, peer, clock.now(), channel, chat, thread];
  const known = store.get<{ id: number }>(
    `UPDATE conversations SET kind = ?, title = coalesce(?, title), peer = ?, active_at = ?
     WHERE channel = ? AND chat = ? AND thread = ? RETURNING id`,
    ...values,
  );
  const insert =
    "INSERT INTO conversations (kind, title, peer, active_at, channel, chat, thread) VALUES (?,?,?,?,?,?,?)";
  return known?.id ?? store.run(insert, ...values).id;
}

export function lastPrivateConversation(store: Store, channel: string, account: string): number | undefined {
  return store.get<{ id: number }>(
    "SELECT id FROM conversations WHERE channel = ? AND peer = ? ORDER BY thread != '', active_at DESC LIMIT 1",
    channel,
    account,
  )?.id;
}

/** A chat's id, and the one that it had before the platform changed it, which the config may still use. */
export function chatIds(store: Store, channel: string, { chat, kind }: Conversation): string[] {
  if (kind === "private") return [chat];
  const sql = "SELECT former_chat FROM moved_chats WHERE channel = ? AND chat = ?";
  const moved = store.get<{ former_chat: string }>(sql, channel, chat);
  return moved ? [chat, moved.former_chat] : [chat];
}

export function moveChat({ store, clock }: Services, channel: string, formerChat: string, chat: string): void {
  store.run("INSERT OR IGNORE INTO moved_chats VALUES (?, ?, ?, ?)", channel, chat, formerChat, clock.now());
  store.run("UPDATE OR IGNORE conversations SET chat = ? WHERE channel = ? AND chat = ?", chat, channel, formerChat);
}
