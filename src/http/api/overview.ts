import { Hono } from "hono";
import * as z from "zod";
import { whyReadOnly } from "../../config/edit.ts";
import { isExternalAgent } from "../../config/features/external-agents.ts";
import type { Gateway } from "../../gateway.ts";
import { statusOf } from "../../reports/status.ts";
import { DAY, HOUR } from "../../runtime/clock.ts";
import { sumsBetween } from "../../turn/hours.ts";
import { valid, type WebEnv } from "./shared.ts";

const RANGES = { day: [24, HOUR], week: [28, 6 * HOUR], month: [30, DAY] } as const;

export function overviewRoutes(gateway: Gateway) {
  const { store, clock, config } = gateway;
  return new Hono<WebEnv>()
    .get("/", (c) =>
      c.json({
        ...statusOf(gateway),
        now: clock.now(),
        language: config().server.language,
        agents: [...config().agents.keys()],
        externalAgents: [...config().agents.keys()].filter((name) => isExternalAgent(config(), name)),
        readOnly: whyReadOnly(config().file),
      }),
    )
    .get("/charts", valid("query", z.object({ range: z.enum(["day", "week", "month"]).default("day") })), (c) => {
      const [count, stepMs] = RANGES[c.req.valid("query").range];
      const end = (Math.floor(clock.now() / HOUR) + 1) * HOUR;
      const starts = Array.from({ length: count }, (_, index) => end - (count - index) * stepMs);
      return c.json({ stepMs, points: starts.map((at) => ({ at, ...sumsBetween(store, at, at + stepMs) })) });
    });
}
