import { Hono } from "hono";
import * as z from "zod";
import type { Gateway } from "../../gateway.ts";
import { actOnRequest, listRequests } from "../../requests/operator.ts";
import { requestByCode } from "../../requests/records.ts";
import { OperatorError } from "../../runtime/errors.ts";
import { listing, rowId } from "./listings.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

const filter = listing.extend({
  state: z.enum(["open", "pending", "resumable", "granted", "denied", "withdrawn", "expired"]).optional(),
  kind: z.enum(["approval", "confirmation", "credential"]).optional(),
  /** As requester or subject. */
  account: rowId.optional(),
  cursor: z
    .string()
    .regex(/^\d{1,15}:\S{1,64}$/)
    .optional(),
});

const deciding = z.object({ code: z.string().max(64), action: z.enum(["grant", "deny", "resume"]) });

export function requestRoutes(gateway: Gateway) {
  return new Hono<WebEnv>()
    .get("/", valid("query", filter), (c) => {
      const { cursor: after, ...wanted } = c.req.valid("query");
      const { items, next } = listRequests(gateway, { ...wanted, after });
      return c.json({ entries: items, older: next });
    })
    .post("/:code/:action", valid("param", deciding), async (c) => {
      const { code, action } = c.req.valid("param");
      const request = requestByCode(gateway.store, code);
      if (!request) throw new Refused(404, "There is no request with that code.");
      if (action === "grant" && request.kind !== "approval")
        throw new Refused(403, "Only the person whom it belongs to can confirm it or sign in for it.");
      await actOnRequest(gateway, code, action).catch((error) => {
        throw error instanceof OperatorError ? new Refused(409, error.message) : error;
      });
      return c.json({ code });
    });
}
