import { Hono } from "hono";
import * as z from "zod";
import type { Gateway } from "../../gateway.ts";
import { accountsOf, type Who } from "../../people/accounts.ts";
import { accountIds } from "../../people/directory.ts";
import { cancelReminder, type ListedReminder, listSchedules, reminderPage } from "../../reminders/listing.ts";
import { selectReminders } from "../../reminders/rows.ts";
import { byId, listing, rowId } from "./listings.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

export interface ReminderView
  extends Pick<ListedReminder, "id" | "code" | "channel" | "chat" | "kind" | "title" | "timezone" | "dueAt"> {
  /** Absent from a list if it was set in a private chat. */
  text?: string;
  task: boolean;
  /** Its time as it was given, if it repeats. */
  repeats?: string;
  creator: Who;
}

const filter = listing.extend({
  person: rowId.optional(),
  task: z.stringbool().optional(),
  cursor: z
    .string()
    .regex(/^\d{1,15}-\d{1,15}$/)
    .transform((text) => text.split("-").map(Number) as [number, number])
    .optional(),
});

function viewOf(reminder: ListedReminder): ReminderView {
  const { id, code, channel, chat, kind, title, timezone, dueAt, account, sender, senderName } = reminder;
  return {
    ...{ id, code, channel, chat, kind, title, timezone, dueAt },
    text: kind === "private" ? undefined : reminder.text,
    task: reminder.task === 1,
    repeats: reminder.cron || reminder.everyMs ? reminder.written : undefined,
    creator: { id: account ?? 0, channel, sender, name: senderName },
  };
}

const noSuchReminder = (): Refused => new Refused(404, "There is no such reminder. It may have come due meanwhile.");

export function reminderRoutes(gateway: Gateway) {
  const { store } = gateway;
  return new Hono<WebEnv>()
    .get("/", valid("query", filter), (c) => {
      const { person, cursor: after, ...wanted } = c.req.valid("query");
      const accounts = person === undefined ? undefined : accountIds(accountsOf(store, person));
      const { reminders, next } = reminderPage(gateway, { ...wanted, accounts, after });
      return c.json({ entries: reminders.map(viewOf), older: next?.join("-") });
    })
    .get("/schedules", (c) => c.json({ schedules: listSchedules(gateway) }))
    .get("/:id", valid("param", byId), (c) => {
      const [reminder] = selectReminders(store, "id = ? AND account NOT NULL", c.req.valid("param").id);
      if (!reminder) throw noSuchReminder();
      return c.json({ text: reminder.text });
    })
    .delete("/:id", valid("param", byId), async (c) => {
      const { id } = c.req.valid("param");
      if (await cancelReminder(gateway, id)) return c.json({ id });
      throw noSuchReminder();
    });
}
