import { DAY, HOUR, MINUTE } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { newestId, slicesOf } from "./slices.ts";

/** Runs `sweepAll` soon after the start and then hourly, until `signal` ends. */
export async function keepSweeping(
  services: Services,
  signal: AbortSignal,
  sweepAll: () => Promise<void>,
): Promise<void> {
  for (await services.clock.sleep(MINUTE, signal); !signal.aborted; await services.clock.sleep(HOUR, signal)) {
    await sweepAll().catch((error) => {
      if (!signal.aborted) services.log.warn(`old records were not removed: ${messageOf(error)}`);
    });
  }
}

/** Removes what has passed its age or size limit. Waiting messages, queued deliveries and history in use stay. */
export async function sweep(services: Services): Promise<void> {
  const { store, clock, config } = services;
  const limits = config().retention;
  const daysAgo = (days: number): number => Math.round(clock.now() - days * DAY);
  const newest = (table: string): number => newestId(store, table);
  // Ids rise with time, so this reads only the old rows.
  const lastBefore = (table: string, column: string, days: number): number => {
    const kept = store.get<{ id: number }>(
      `SELECT id FROM ${table} WHERE ${column} >= ? ORDER BY id LIMIT 1`,
      daysAgo(days),
    );
    return kept ? kept.id - 1 : newest(table);
  };

  const lastMessage = Math.max(
    lastBefore("messages", "received_at", limits.message_days),
    newest("messages") - limits.max_messages,
  );
  await remove(services, "messages", lastMessage, "turn IS NOT NULL");
  const unreferenced =
    "NOT EXISTS (SELECT 1 FROM messages WHERE conversation = turns.conversation AND turn = turns.id)";
  await remove(services, "turns", lastMessage, unreferenced);
  const lastDelivery = Math.max(
    lastBefore("deliveries", "created_at", limits.message_days),
    store.get<{ id: number }>("SELECT id FROM deliveries WHERE turn <= ? ORDER BY turn DESC LIMIT 1", lastMessage)
      ?.id ?? 0,
  );
  const over = "ended_at IS NOT NULL OR (state = 'held' AND created_at < ?)";
  await remove(services, "deliveries", lastDelivery, over, daysAgo(limits.message_days));

  await remove(
    services,
    "history",
    lastBefore("history", "written_at", limits.history_days),
    "NOT EXISTS (SELECT 1 FROM bindings b JOIN sessions s ON s.id = b.session WHERE s.id = history.session AND s.window_start <= history.id)",
  );
  await remove(
    services,
    "sessions",
    lastBefore("sessions", "started_at", limits.history_days),
    "NOT EXISTS (SELECT 1 FROM bindings WHERE session = sessions.id) AND NOT EXISTS (SELECT 1 FROM history WHERE session = sessions.id)",
  );

  await remove(services, "heard", lastBefore("heard", "received_at", limits.message_days), "true");

  const idleSince = daysAgo(limits.idle_conversation_days);
  const idle = "active_at < ? AND NOT EXISTS (SELECT 1 FROM reminders WHERE conversation = conversations.id)";
  await remove(services, "conversations", newest("conversations"), idle, idleSince);
  // An erased person's chat has no peer, and stays only while its messages are needed to recognise a redelivery.
  const erased = `kind = 'private' AND peer IS NULL AND NOT EXISTS (SELECT 1 FROM messages WHERE conversation = conversations.id)
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE conversation = conversations.id)`;
  await remove(services, "conversations", newest("conversations"), erased);
  await store.note(() => {
    store.run("DELETE FROM refusals WHERE received_at < ?", daysAgo(limits.message_days));
    store.run(
      "DELETE FROM approvals WHERE state NOT IN ('pending', 'resumable') AND created_at < ?",
      daysAgo(limits.message_days),
    );
    store.run("DELETE FROM usage WHERE day < ?", new Date(daysAgo(limits.usage_days)).toISOString().slice(0, 10));
    store.run("DELETE FROM hours WHERE hour < ?", daysAgo(limits.usage_days) / HOUR);
    store.run("DELETE FROM sign_ins WHERE expires_at < ?", clock.now());
    store.run("DELETE FROM channel_values WHERE written_at < ?", idleSince);
    store.run(
      `DELETE FROM moved_chats WHERE moved_at < ? AND NOT EXISTS
         (SELECT 1 FROM conversations c WHERE c.channel = moved_chats.channel AND c.chat = moved_chats.chat)`,
      idleSince,
    );
  });
}

/** Deletes the rows up to `lastId` that meet `condition`, a few in each write. */
export async function remove(
  { store }: Services,
  table: string,
  lastId: number,
  condition: string,
  ...values: (number | string)[]
): Promise<void> {
  const sql = `DELETE FROM ${table} WHERE id > ? AND id <= ? AND (${condition})`;
  for await (const slice of slicesOf(store, table, lastId)) await store.note(() => store.run(sql, ...slice, ...values));
}
