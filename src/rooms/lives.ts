// A room is known only by its name, which may be given again. What one leaves behind is put out of the next one's reach.
import { OPERATOR, ROOMS } from "../channels/built-in.ts";
import type { Config } from "../config/config.ts";
import { originOfRoom } from "../memory/origins.ts";
import { deleteReminder } from "../reminders/rows.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import { partsOfOwnChat } from "./channel.ts";
import { guestId, isOpenToGuests } from "./visitors.ts";

/** What the store has yet to learn from the config in force. */
export interface Turnover {
  begun: string[];
  ended: string[];
  /** Those whose room has gone, or whose guest may no longer write there. */
  reminders: number[];
}

/** How many rooms had this name before. */
export function lifeOf(store: Store, room: string): number {
  return store.get<{ life: number }>("SELECT life FROM room_lives WHERE name = ?", room)?.life ?? 0;
}

export function turnoverOf({ store, config }: Services): Turnover | undefined {
  const living = new Set(
    store.all<{ name: string }>("SELECT name FROM room_lives WHERE living").map(({ name }) => name),
  );
  const configured = new Set(config().rooms.keys());
  const reminders = store.all<{ id: number; chat: string; channel: string; sender: string }>(
    `SELECT r.id, c.chat, a.channel, a.sender FROM conversations c CROSS JOIN reminders r ON r.conversation = c.id
     JOIN accounts a ON a.id = r.account WHERE c.channel = ?`,
    ROOMS,
  );
  const turnover = {
    begun: [...configured.difference(living)],
    ended: [...living.difference(configured)],
    reminders: reminders
      .filter(({ chat, channel, sender }) => !mayWrite(config(), chat, channel === ROOMS ? sender : OPERATOR))
      .map(({ id }) => id),
  };
  return Object.values(turnover).some(({ length }) => length > 0) ? turnover : undefined;
}

function mayWrite(config: Config, chat: string, actor: string): boolean {
  const { room: name, agent } = partsOfOwnChat(chat);
  const room = config.rooms.get(name);
  if (!room || actor === OPERATOR) return room !== undefined;
  const { relay, send } = room;
  const isListed = relay !== undefined && send.some((account) => guestId(relay, account) === actor);
  return isListed && isOpenToGuests(config, room, agent);
}

/** Call inside a write. */
export function turnOver(store: Store, { begun, ended, reminders }: Turnover): void {
  for (const id of reminders) deleteReminder(store, id);
  for (const room of ended) retire(store, room);
  for (const room of begun)
    store.run("INSERT INTO room_lives VALUES (?, 0, true) ON CONFLICT DO UPDATE SET living = true", room);
}

export async function followConfig(services: Services): Promise<void> {
  const turnover = turnoverOf(services);
  if (turnover) await services.store.commit(() => turnOver(services.store, turnover));
}

/** Its chats and memories pass to a name that no room can have, where retention and erasure still find them. */
function retire(store: Store, room: string): void {
  const retired = `${room}~${lifeOf(store, room)}`;
  store.run("UPDATE room_lives SET life = life + 1, living = false WHERE name = ?", room);
  // A shelf outlasts an idle conversation, so it cannot be left to follow that. "0" is the character after the slash.
  for (const table of ["memory_shelves", "conversations"])
    store.run(
      `UPDATE ${table} SET chat = ?3 || substr(chat, length(?2) + 1) WHERE channel = ?1 AND chat > ?2 || '/' AND chat < ?2 || '0'`,
      ...[ROOMS, room, retired],
    );
  store.run(
    "UPDATE memory_shelves SET organization = ? WHERE channel = ? AND organization = ?",
    ...[originOfRoom(retired), ROOMS, originOfRoom(room)],
  );
}
