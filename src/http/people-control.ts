import { Hono } from "hono/tiny";
import type { Gateway } from "../gateway.ts";
import type { WithServer } from "./routes.ts";

/** What `turnpike people` may ask. */
export function peopleControl(_gateway: Gateway): Hono<WithServer> {
  return new Hono<WithServer>();
}
