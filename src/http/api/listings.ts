// What the lists of people, memories, reminders and requests have in common.
import * as z from "zod";

export const rowId = z.coerce.number().int().min(1);
export const byId = z.object({ id: rowId });
export const searched = z.string().trim().min(1).max(200).optional();

export const listing = z.object({
  channel: z.string().max(200).optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
});
