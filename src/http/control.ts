import { Hono } from "hono/tiny";
import type { Place } from "../commands/outside.ts";
import type { Gateway } from "../gateway.ts";
import { statusOf } from "../reports/status.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import { type ChatEvent, type ChatRequest, chatInTerminal } from "../turn/terminal-chat.ts";
import { inviteTo } from "./invitation.ts";
import { peopleControl } from "./people-control.ts";
import type { WithServer } from "./routes.ts";

/** What the command line may ask. Only Turnpike's own OS user can open the socket that serves this. */
export function controlRoutes(gateway: Gateway, webUrl?: URL): Hono<WithServer> {
  const app = new Hono<WithServer>();
  // Answers here take as long as a model or a person does. In the command line's own process there is no server.
  app.use((c, next) => {
    c.env?.timeout(c.req.raw, 0);
    return next();
  });
  app.get("/status", (c) => c.json(statusOf(gateway)));

  app.post("/reload", async (c) => {
    await gateway.liveConfig.reload();
    return c.json(statusOf(gateway).config);
  });

  app.post("/sign-in-link", async (c) => {
    const { revoke } = await c.req.json<{ revoke?: boolean }>();
    const revoked = revoke ? await gateway.signIns.revokeAll() : undefined;
    if (revoke && !gateway.config().web.enabled) return c.json({ revoked, lines: [] });
    return c.json({ revoked, ...inviteTo(gateway, webUrl) });
  });

  app.post("/doctor", async (c) => {
    const { diagnose } = await import("../reports/doctor.ts");
    return c.json(await diagnose(gateway, c.req.raw.signal));
  });

  app.post("/commands/:action{list|invoke}", async (c) => {
    const { place, name, input } = await c.req.json<{ place: Place; name: string; input: unknown }>();
    const { listCommands, prepare } = await import("../commands/typed.ts");
    const call = await (await import("../commands/outside.ts")).operatorCall(gateway, place, c.req.raw.signal);
    if (c.req.param("action") === "list") return c.json(await listCommands(gateway, call));
    const prepared = await prepare(gateway, call, name, input);
    return c.json("run" in prepared ? await prepared.run() : prepared);
  });
  app.route("/people", peopleControl(gateway));
  app.post("/simulations/:action", async (c) => {
    const { simulate } = await import("./simulations-control.ts");
    return c.json(await simulate(gateway, c.req.param("action"), await c.req.json(), c.req.raw.signal));
  });

  const { logins } = gateway;
  app.post("/logins/:channel/start", async (c) =>
    c.json(await logins.start(c.req.param("channel"), await c.req.json())),
  );
  app.post("/logins/:channel/:action{next|verify|cancel}", async (c) => {
    const login = logins.get(c.req.param("channel"));
    const { revision = -1, code = "" } = await c.req.json<{ revision?: number; code?: string }>();
    const action = c.req.param("action");
    if (action === "cancel") login.cancel();
    if (action === "verify" && !login.verify(code.trim())) throw new OperatorError("No code is being asked for.");
    return c.json(await login.after(revision));
  });

  app.post("/chat", async (c) => {
    const request = await c.req.json<ChatRequest>();
    const lines = new ReadableStream({
      type: "direct",
      async pull(output) {
        const tell = (event: ChatEvent): void => {
          if (c.req.raw.signal.aborted) return;
          output.write(`data: ${JSON.stringify(event)}\n\n`);
          output.flush();
        };
        await chatInTerminal(gateway, request, c.req.raw.signal, tell);
        output.close();
      },
    });
    return new Response(lines, { headers: { "content-type": "text/event-stream" } });
  });

  app.onError((error, c) =>
    c.text(gateway.redactor.redact(messageOf(error)), error instanceof OperatorError ? 400 : 500),
  );
  return app;
}
