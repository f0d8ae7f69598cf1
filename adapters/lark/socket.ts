import { EventDispatcher, type HttpInstance, WSClient } from "@larksuiteoapi/node-sdk";
import { SocketLife } from "../../src/contract/helpers/index.ts";
import type { AdapterContext, ListenContext } from "../../src/contract/index.ts";
import { type Endpoint, pingInterval } from "./api.ts";
import { EVENTS } from "./console.ts";
import type { Settings } from "./definition.ts";
import { type Bot, translate } from "./inbound.ts";

// The SDK makes room for as many fragments as a frame claims.
const MOST_FRAGMENTS = 1000;
const NO_WAITS = { ReconnectCount: 0, ReconnectInterval: 0, ReconnectNonce: 0 };
const SKIPPED = "Skipped a frame that cannot be understood";

interface Frame {
  headers: { key: string; value: string }[];
  payload: Uint8Array;
}

/** Private to the SDK, which has no other way to show heartbeats, card presses or when an acknowledgement has left. */
interface FrameHandlers {
  handleControlData(frame: Frame): Promise<void>;
  handleEventData(frame: Frame): Promise<void>;
}

const headerOf = ({ headers }: Frame, name: string): Frame["headers"][number] | undefined =>
  headers.find(({ key }) => key === name);

/** Gives the SDK the address that was already fetched, once. Its second request is a retry, and is told to give up. */
function oneUse({ URL, ClientConfig }: Endpoint): HttpInstance {
  const answers = [{ code: 0, data: { URL, ClientConfig: { ...ClientConfig, ...NO_WAITS } } }];
  return { request: async () => answers.pop() ?? { code: 403, data: {} } } as unknown as HttpInstance;
}

/** The SDK's lines hold secrets and pieces of messages, so none is passed on. */
function muted({
  log,
}: AdapterContext): Record<"error" | "warn" | "info" | "debug" | "trace", (line: unknown) => void> {
  const ignore = (): void => {};
  const error = (line: unknown): void => {
    if (/^\[ws\],failed to (handle|merge)/.test(String(line))) log.warn(SKIPPED);
  };
  return { error, warn: ignore, info: ignore, debug: ignore, trace: ignore };
}

/** One socket's life. The SDK frames, pings and acknowledges, and never gets as far as reconnecting. */
export async function receive(
  { settings, context, bot, endpoint }: { settings: Settings; context: AdapterContext; bot: Bot; endpoint: Endpoint },
  { signal, emit, alive }: ListenContext,
): Promise<void> {
  if (signal.aborted) return;
  const life = new SocketLife(context.clock, signal);
  let pingSeconds = endpoint.ClientConfig.PingInterval;
  const proveAlive = (): void => alive((pingSeconds + settings.grace_seconds) * 1000);

  const logger = muted(context);
  const proxy = context.proxyFor(endpoint.URL);
  const client = new WSClient({
    appId: settings.app_id,
    appSecret: settings.app_secret,
    httpInstance: oneUse(endpoint),
    // Bun's WebSocket takes only the proxy's address from an agent.
    agent: proxy && { proxy },
    handshakeTimeoutMs: settings.grace_seconds * 1000,
    logger,
    onReady: proveAlive,
    onError: () => life.lose("the long connection could not be opened"),
    onReconnecting: () => life.lose("the long connection was closed"),
  });

  const handlers = client as unknown as FrameHandlers;
  const [onControl, onEvent] = [handlers.handleControlData.bind(client), handlers.handleEventData.bind(client)];

  handlers.handleControlData = async (frame) => {
    if (headerOf(frame, "type")?.value !== "pong") return;
    proveAlive();
    // Given a pong without an interval, the SDK would ping every millisecond.
    const asked: unknown =
      frame.payload.length > 0 && JSON.parse(new TextDecoder().decode(frame.payload))?.PingInterval;
    const { data: PingInterval } = pingInterval.safeParse(asked);
    if (PingInterval === undefined) return;
    pingSeconds = PingInterval;
    await onControl({ ...frame, payload: Buffer.from(JSON.stringify({ PingInterval, ...NO_WAITS })) });
  };

  handlers.handleEventData = async (frame) => {
    if (life.closing) return;
    proveAlive();
    if (Number(headerOf(frame, "sum")?.value) > MOST_FRAGMENTS) return context.log.warn(SKIPPED);
    const type = headerOf(frame, "type");
    if (type?.value === "card") type.value = "event";
    await life.keepOpenFor(onEvent(frame));
  };

  // The SDK acknowledges when this resolves, and asks for the event again if it throws.
  const store = async (event: unknown): Promise<void> => {
    try {
      const events = translate(event, bot, context.log);
      if (events.length > 0) await emit(events);
    } catch (error) {
      life.fail(error);
      throw error;
    }
  };
  const eventDispatcher = new EventDispatcher({ logger });
  eventDispatcher.register(Object.fromEntries(Object.values(EVENTS).map((type) => [type, store])));

  try {
    await life.run(client.start({ eventDispatcher }));
  } finally {
    client.close({ force: true });
  }
}
