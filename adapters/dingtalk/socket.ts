import type { EventEmitter } from "node:events";
import { DWClient, type DWClientDownStream } from "dingtalk-stream";
import { type AdapterContext, type ListenContext, PlatformError } from "../../src/contract/index.ts";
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

const SOCKET_CURE = "Check the network, and that the proxy allows WebSockets.";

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
  const { promise: ended, resolve, reject: fail } = Promise.withResolvers<void>();
  const stop = (): void => resolve();
  const lose = (cause: string) => (): void => fail(new PlatformError("retry", cause, { cure: SOCKET_CURE }));
  const proveAlive = (): void => alive((settings.heartbeat_seconds + settings.grace_seconds) * 1000);
  const storing = new Set<Promise<void>>();
  let closing = false;

  let cancelHeartbeat = (): void => {};
  const pingLater = (): void => {
    cancelHeartbeat = context.clock.after(settings.heartbeat_seconds * 1000, () => {
      socket.ping();
      pingLater();
    });
  };
  socket.on("open", () => {
    if (closing) return;
    proveAlive();
    pingLater();
  });
  socket.on("pong", proveAlive);
  socket.on("error", lose("the Stream connection failed"));
  socket.on("close", lose("the Stream connection was closed"));

  const { onDownStream, onSystem } = DWClient.prototype;
  client.onDownStream = (frame) => {
    if (closing) return;
    proveAlive();
    try {
      onDownStream.call(client, frame);
    } catch {
      context.log.warn("Skipped a frame that cannot be understood");
    }
  };
  // Delivery stops with the announcement, 10 seconds before the socket closes.
  client.onSystem = (frame) => (frame.headers.topic === "disconnect" ? stop() : onSystem.call(client, frame));

  client.registerCallbackListener(ROBOT_TOPIC, ({ headers: { messageId }, data }: DWClientDownStream) => {
    const work = stream
      .store(data)
      .then(() => {
        if (messageId) client.socketCallBackResponse(messageId, null);
      })
      .catch(fail)
      .finally(() => storing.delete(work));
    storing.add(work);
  });

  signal.addEventListener("abort", stop);
  try {
    await ended;
  } finally {
    signal.removeEventListener("abort", stop);
    closing = true;
    cancelHeartbeat();
    await Promise.all(storing);
    socket.close();
    // A dead peer would never answer the close, and the socket would stay for 30 seconds.
    socket.terminate();
  }
}
