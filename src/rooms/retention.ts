import type { Services } from "../runtime/services.ts";
import { lastOld, remove } from "../store/retention.ts";
import { newestId } from "../store/slices.ts";
import { followConfig } from "./lives.ts";

/** Talk and operations are kept as long as messages are, and no more of them. */
export async function sweepRooms(services: Services): Promise<void> {
  const { store, config } = services;
  const { message_days, max_messages } = config().retention;
  // After a start without any room or relay, nothing else would notice that the last room has gone.
  await followConfig(services);
  for (const [table, time] of Object.entries({ room_talk: "received_at", room_operations: "created_at" })) {
    const last = Math.max(lastOld(services, table, time, message_days), newestId(store, table) - max_messages);
    await remove(services, table, last, "true");
  }
}
