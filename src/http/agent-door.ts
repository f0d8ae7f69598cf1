import { Hono } from "hono/tiny";
import { invokeForBearer } from "../commands/outside.ts";
import type { AgentDoor } from "../commands/tokens.ts";
import { listCommands } from "../commands/typed.ts";
import type { Gateway } from "../gateway.ts";
import { messageOf } from "../runtime/errors.ts";
import type { WithServer } from "./routes.ts";

const LARGEST_BODY_BYTES = 1024 * 1024;

/**
 * The command table for agents that run outside this process. It has a loopback port of its own, since the control
 * socket carries the operator's rights and an agent may run as another user.
 */
export function openAgentDoor(gateway: Gateway): AgentDoor {
  const app = new Hono<WithServer>();
  app.post("/commands/:action{list|invoke}", async (c) => {
    const token = /^Bearer (.+)$/i.exec(c.req.header("authorization") ?? "")?.[1] ?? "";
    const bearer = await gateway.tokens.check(token, c.req.query("channel"));
    if ("refusal" in bearer) return c.text(bearer.refusal, 401);
    if (c.req.param("action") === "list") return c.json(await listCommands(gateway, { ...bearer.turn, door: "agent" }));

    const body = await c.req.json<{ name?: unknown; input?: unknown } | null>().catch(() => null);
    if (typeof body?.name !== "string") return c.text('The body must be JSON like {"name":"...","input":{}}.', 400);
    // A confirmation takes as long as a person does.
    c.env.timeout(c.req.raw, 0);
    const signal = AbortSignal.any([bearer.signal, c.req.raw.signal]);
    return c.json(await invokeForBearer(gateway, { ...bearer, signal }, body.name, body.input));
  });
  app.onError((error, c) => c.text(gateway.redactor.redact(messageOf(error)), 500));
  const options = { hostname: "127.0.0.1", port: 0, development: false, maxRequestBodySize: LARGEST_BODY_BYTES };
  const server = Bun.serve({ ...options, fetch: app.fetch });
  return { url: server.url, close: () => server.stop(true) };
}
