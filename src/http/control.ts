import { Hono } from "hono/tiny";
import type { Gateway } from "../gateway.ts";
import { statusOf } from "../reports/status.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import { type ChatEvent, type ChatRequest, chatInTerminal } from "../turn/terminal-chat.ts";
import type { WithServer } from "./routes.ts";

/** What the command line may ask. Only Turnpike's own OS user can open the socket that serves this. */
export function controlRoutes(gateway: Gateway): Hono<WithServer> {
  const app = new Hono<WithServer>();
  app.get("/status", (c) => c.json(statusOf(gateway)));

  app.post("/reload", async (c) => {
    await gateway.liveConfig.reload();
    return c.json(statusOf(gateway).config);
  });

  app.post("/chat", async (c) => {
    c.env.timeout(c.req.raw, 0);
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
