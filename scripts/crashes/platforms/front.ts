export const WEBHOOK_MOMENTS = ["message handed over", "acknowledged", "acknowledgement lost"];

/** A reverse proxy: one address for a webhook, whichever port each life of the process listens on. */
export function webhookFront({ reach, url }) {
  const down = () => new Response(null, { status: 502 });
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const body = await request.bytes();
      const origin = url();
      if (!origin) return down();
      const { method, headers } = request;
      const answering = fetch(`${origin}${new URL(request.url).pathname}`, { method, headers, body, proxy: false });
      setImmediate(() => reach("message handed over"));
      try {
        const response = await answering;
        const answer = new Response(await response.bytes(), response);
        reach("acknowledged");
        return reach("acknowledgement lost") ? down() : answer;
      } catch {
        return down();
      }
    },
  });
  return { url: server.url.origin, stop: () => server.stop(true) };
}
