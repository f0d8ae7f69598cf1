import { DAY } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { remove } from "../store/retention.ts";
import { newestId } from "../store/slices.ts";

/** Talk and operations are kept as long as messages are, and no more of them. */
export async function sweepRooms(services: Services): Promise<void> {
  const { store, clock, config } = services;
  const { message_days, max_messages } = config().retention;
  const since = Math.round(clock.now() - message_days * DAY);
  for (const [table, time] of Object.entries({ room_talk: "received_at", room_operations: "created_at" })) {
    const newest = newestId(store, table);
    const kept = store.get<{ id: number }>(`SELECT id FROM ${table} WHERE ${time} >= ? ORDER BY id LIMIT 1`, since);
    await remove(services, table, Math.max(kept ? kept.id - 1 : newest, newest - max_messages), "true");
  }
}
