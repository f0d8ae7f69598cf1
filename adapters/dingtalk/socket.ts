import type { EventEmitter } from "node:events";
import { DWClient, type DWClientDownStream } from "dingtalk-stream";
import { SocketLife } from "../../src/contract/helpers/index.ts";
import type { AdapterContext, ListenContext } from "../../src/contract/index.ts";
import { ROBOT_TOPIC } from "./api.ts";
import type { Settings } from "./definition.ts";

interface Socket extends EventEmitter {
  ping(): void;
  close(): void;
  terminate(): void;
}

/** What the SDK keeps private, and gives no other way to set or to watch. */
interface Internals {
  dw_url: string;
  sslopts: object;
  socket: Socket;
}

export interface Stream {
  settings: Settings;
  context: AdapterContext;
  /** What the gateway issued. */
  address: string;
  /** Resolves once a message's `data` is stored. */
  store(data: unknown): Promise<void>;
}

/**
 * The SDK's client with its socket opening, and with nothing of its own lifecycle. Its `connect` and `getEndpoint`
 * would call a fixed address, and its `disconnect` prints, so they are never called.
 */
function openClient({ settings, context, address }: Stream): { client: DWClient; socket: Socket } {
  const { client_id: clientId, client_secret: clientSecret } = settings;
  const options = { clientId, clientSecret, autoReconnect: false, keepAlive: false, subscriptions: [] };
  const client = new DWClient(options);
  const internals = client as unknown as Internals;
  const proxy = context.proxyFor(address);
  internals.dw_url = address;
  // Bun's WebSocket takes only the proxy's address from an agent.
  if (proxy) internals.sslopts = { ...internals.sslopts, agent: { proxy } };
  // It settles only through the two listeners that print, which are removed before either can run.
  client._connect().catch(() => {});
  return { client, socket: internals.socket.removeAllListeners("open").removeAllListeners("error") };
}

/** One socket's life. The SDK reads frames, answers DingTalk's pings and writes acknowledgements. */
export async function receive(stream: Stream, { signal, alive }: ListenContext): Promise<void> {
  if (signal.aborted) return;
  const { settings, context } = stream;
  const { client, socket } = openClient(stream);
  const life = new SocketLife(context.clock, signal);
  const proveAlive = (): void => alive((settings.heartbeat_seconds + settings.grace_seconds) * 1000);

  socket.on("open", () => {
    if (life.closing) return;
    proveAlive();
    life.every(settings.heartbeat_seconds * 1000, () => socket.ping());
  });
  socket.on("pong", proveAlive);
  socket.on("error", () => life.lose("the Stream connection failed"));
  socket.on("close", () => life.lose("the Stream connection was closed"));

  const { onDownStream, onSystem } = DWClient.prototype;
  client.onDownStream = (frame) => {
    if (life.closing) return;
    proveAlive();
    try {
      onDownStream.call(client, frame);
    } catch {
      context.log.warn("Skipped a frame that cannot be understood");
    }
  };
  // Delivery stops with the announcement, 10 seconds before the socket closes.
  client.onSystem = (frame) => (frame.headers.topic === "disconnect" ? life.end() : onSystem.call(client, frame));

  client.registerCallbackListener(ROBOT_TOPIC, ({ headers: { messageId }, data }: DWClientDownStream) => {
    const acknowledged = stream.store(data).then(() => {
      if (messageId) client.socketCallBackResponse(messageId, null);
    });
    life.keepOpenFor(acknowledged.catch((error) => life.fail(error)));
  });

  try {
    await life.run();
  } finally {
    socket.close();
    // A dead peer would never answer the close, and the socket would stay for 30 seconds.
    socket.terminate();
  }
}
