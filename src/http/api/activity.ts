import { Hono } from "hono";
import * as z from "zod";
import type { Gateway } from "../../gateway.ts";
import { tracePage } from "../../reports/trace.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

// Keeps every page quick, whatever the filter and the size of the database.
const ROWS_SCANNED = 4000;

const filter = z.object({
  channel: z.string().optional(),
  chat: z.string().optional(),
  troubled: z.stringbool().optional(),
  limit: z.coerce.number().int().min(1).max(200).default(50),
  /** The `older` of the page before. */
  cursor: z
    .string()
    .regex(/^\d{1,15}(-\d{1,15}){3}$/)
    .optional(),
});

const settling = z.object({ id: z.coerce.number().int().min(1), choice: z.enum(["retry", "drop"]) });

export function activityRoutes({ store, outbox }: Gateway) {
  return new Hono<WebEnv>()
    .get("/", valid("query", filter), (c) => {
      const { cursor, ...wanted } = c.req.valid("query");
      const { entries, older } = tracePage(store, wanted, cursor?.split("-").map(Number), ROWS_SCANNED);
      return c.json({ entries, older: older?.join("-") });
    })
    .post("/deliveries/:id/:choice", valid("param", settling), async (c) => {
      const { id, choice } = c.req.valid("param");
      if (await outbox.settle(id, choice)) return c.json({ id });
      throw new Refused(409, "Only a delivery that is held, uncertain, failed or expired can be retried or dropped.");
    });
}
