// Every platform of the crash test, as channels of one process.
import { platforms } from "../crashes/platforms/index.ts";

/** `origin` gives Turnpike's address while it is up. */
export function openChannels({ life, origin }) {
  const fronts = [];
  const channels = Object.entries(platforms).map(([name, create]) => {
    // A harness calls its channel `main`, so its webhooks need their path corrected.
    const front = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      async fetch(request) {
        const { method, headers } = request;
        const path = new URL(request.url).pathname.replace(/[^/]+(?=\/webhook$)/, name);
        return fetch(origin() + path, { method, headers, body: await request.bytes(), proxy: false });
      },
      error: () => new Response(null, { status: 502 }),
    });
    fronts.push(front);
    return { name, harness: create({ reach: () => false, life, url: () => origin() && front.url.origin }) };
  });
  const byType = [...Map.groupBy(channels, ({ harness }) => harness.channel.type).values()];

  return {
    /** The modes of one platform share a bot account, so they take turns. */
    onShift: (shift) => byType.map((modes) => modes[shift % modes.length]),
    stop() {
      for (const { harness } of channels) harness.stop();
      for (const front of fronts) front.stop(true);
    },
  };
}
