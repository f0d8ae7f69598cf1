import { connect, createServer } from "node:net";
import { dingtalk } from "../../../adapters/dingtalk/definition.ts";
import { adapterRig, until } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { dingtalkSimulator } from "../../simulators/dingtalk.ts";

export const MIRA = "0451";
export const GROUP = "cidOps+/==";

/**
 * A connected adapter. `hear` says something, and gives its event with the destination of an answer.
 * A request to any address but the simulator's never leaves: `elsewhere` answers it.
 */
export async function dingtalkRig(keep, settings = {}, simulator = {}, elsewhere = () => Response.error()) {
  const dt = keep(dingtalkSimulator({ now: () => rig.clock.now(), ...simulator }));
  const direct = channelFetch("");
  const fetch = async (url, init) => (url.startsWith(`${dt.settings.api_url}/`) ? direct(url, init) : elsewhere(url));
  const rig = keep(await adapterRig(dingtalk, { ...dt.settings, ...settings }, { fetch }));
  const connection = rig.connect();
  await connection.ready();
  await until(dt.stream.ready);
  async function hear(fields = { text: "hi" }) {
    const message = dt.say(fields);
    const [event] = await rig.take();
    return { message, event, to: { conversation: event.conversation, inReplyTo: event } };
  }
  return { dt, rig, adapter: rig.adapter, connection, hear };
}

/** An HTTP proxy that reaches only loopback. `freeze` makes its tunnels swallow everything and stay open. */
export function loopbackProxy() {
  const tunnels = [];
  const sockets = new Set();
  const track = (socket) => {
    sockets.add(socket);
    return socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
  };
  const server = createServer((client) =>
    track(client).once("data", (head) => {
      const [method, target] = head.toString("latin1").split(" ");
      const { port } = new URL(method === "CONNECT" ? `http://${target}` : target);
      const upstream = track(connect(Number(port), "127.0.0.1"));
      if (method === "CONNECT") {
        tunnels.push({ client, upstream });
        client.write("HTTP/1.1 200 OK\r\n\r\n");
      } else upstream.write(head);
      client.pipe(upstream).pipe(client);
      client.on("close", () => upstream.destroy());
    }),
  ).listen(0, "127.0.0.1");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    tunnels,
    freeze() {
      for (const { client, upstream } of tunnels) for (const end of [client, upstream]) end.unpipe().resume();
    },
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
