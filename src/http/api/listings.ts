// What the lists of people, memories, reminders and requests have in common.
import * as z from "zod";
import type { Account } from "../../people/accounts.ts";

export const rowId = z.coerce.number().int().min(1);
export const byId = z.object({ id: rowId });
export const searched = z.string().trim().min(1).max(200).optional();

export const listing = z.object({
  channel: z.string().max(200).optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});

/** As much of an account as names it on a page. */
export type Who = Pick<Account, "id" | "channel" | "sender" | "name">;

export function whoIs(account: Account | undefined): Who | undefined {
  return account && { id: account.id, channel: account.channel, sender: account.sender, name: account.name };
}
