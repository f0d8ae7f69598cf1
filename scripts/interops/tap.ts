import { readLines } from "../support/children.ts";

/**
 * Sits between Turnpike and a model server, and records each chat as `{ path, body, status, events }`.
 * It changes no byte, but can hold a stream back: the tiny model would otherwise finish before anything could happen.
 */
export function tap(origin) {
  const chats = [];
  let nextHold: { events: number; reached(): void; released: Promise<void> } | undefined;

  async function* relay(upstream, chat, hold) {
    const lines = [];
    await readLines(upstream.body, (line) => lines.push(line));
    for (const line of lines) {
      const json = /^(?:data: )?(\{.*)/.exec(line)?.[1];
      if (json && chat.events.length === hold?.events) {
        hold.reached();
        await hold.released;
      }
      if (json) chat.events.push(JSON.parse(json));
      yield `${line}\n`;
    }
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const { method, headers } = request;
      const path = new URL(request.url).pathname;
      const body = method === "POST" ? await request.text() : undefined;
      const upstream = await fetch(`${origin}${path}`, { method, headers, body, proxy: false });
      if (!path.includes("/chat")) return upstream;
      const chat = { path, body: JSON.parse(body), status: upstream.status, events: [] };
      chats.push(chat);
      if (!upstream.ok) return upstream;
      const hold = nextHold;
      nextHold = undefined;
      const type = { "content-type": upstream.headers.get("content-type") };
      return new Response(relay(upstream, chat, hold), { headers: type });
    },
  });

  return {
    url: server.url.origin,
    chats,
    /** Holds the next answer after so many events. `held` says when it has got there. */
    holdAfter(events) {
      const { promise: released, resolve: release } = Promise.withResolvers<void>();
      const hold = { held: false, release };
      nextHold = { events, released, reached: () => (hold.held = true) };
      return hold;
    },
    [Symbol.asyncDispose]: () => server.stop(true),
  };
}

/** What the server wrote, in either dialect. */
export function answerOf({ events }) {
  return events
    .map((event) => (event.message ?? event.choices?.[0]?.delta)?.content ?? "")
    .join("")
    .trim();
}
