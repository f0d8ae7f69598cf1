import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { BadPayload } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { type Gate, gateOf, Parsed, verify } from "../inbox/webhook.ts";
import type { WithServer } from "./routes.ts";

/** The one route for every webhook adapter: credential, size, verify, decode, parse, store, answer. */
export function webhookHandler(gateway: Gateway): MiddlewareHandler<WithServer> {
  return async (c) => {
    const channel = gateway.channels.get(c.req.param("channel") ?? "");
    const definition = channel?.config.definition;
    if (!channel?.config.enabled || !definition?.webhook || definition.type !== c.req.param("type"))
      return c.notFound();
    const gate = gateOf(channel);
    if (!gate) return refuse();

    // The size check replaces a chunked request with a copy, which the server does not know.
    const original = c.req.raw;
    const holdOpen = (): AbortSignal => {
      c.env.timeout(original, 0);
      return original.signal;
    };
    const maxSize = gateway.config().server.max_body_bytes;
    const onError = (): Response =>
      c.json({ error: `the body is larger than server.max_body_bytes (${maxSize})` }, 413);
    return bodyLimit({ maxSize, onError })(c, async () => {
      c.res = await receiveWebhook(gateway, gate, c.req.raw, holdOpen).catch((error) => {
        if (!(error instanceof BadPayload)) throw error;
        channel.log.warn(`a webhook was refused: ${error.message}`);
        return c.json({ error: error.message }, 400);
      });
    });
  };
}

function refuse(): Response {
  return Response.json({ error: "the request could not be verified" }, { status: 401 });
}

/** `holdOpen` is called if the sender waits for the replies, and gives the signal of its hanging up. */
export async function receiveWebhook(
  { inbox, callers }: Gateway,
  gate: Gate,
  raw: Request,
  holdOpen: () => AbortSignal,
): Promise<Response> {
  const request = { headers: raw.headers, query: new URL(raw.url).searchParams, body: await raw.bytes() };
  const challenged = gate.webhook.challenge?.(request, gate.credential);
  if (challenged) return challenged;
  const verified = await verify(gate, request);
  if (!verified) {
    gate.channel.log.warn(
      "a webhook failed verification. If it is yours, check the secret, and this machine's clock if the platform signs the time",
    );
    return refuse();
  }

  const parsed = await Parsed.from(gate, verified);
  const [receipt] = await inbox.accept(parsed);
  const { payload } = parsed;
  if (!payload.answer || !receipt) return payload.acknowledge();

  const ending = await callers.wait(receipt, holdOpen());
  return ending
    ? payload.answer({ outcome: ending.outcome, reason: ending.reason, replies: ending.replies })
    : payload.acknowledge();
}
