import type { Server } from "bun";
import { channelFetch } from "../src/channels/fetch.ts";
import {
  type Adapter,
  BadPayload,
  type Definition,
  type Ending,
  type Fetch,
  type KeyValues,
  type LogFields,
  type OutgoingMessage,
  type PlatformEvent,
  type Verified,
  type Webhook,
} from "../src/contract/index.ts";
import { type FakeClock, fakeClock, until } from "./clock.ts";

/** A signal that never ends. */
export const never: AbortSignal = new AbortController().signal;

export function outgoing(text: string, fields: Partial<OutgoingMessage> = {}): OutgoingMessage {
  return { text, format: "markup", key: crypto.randomUUID(), quote: false, possibleRepeat: false, ...fields };
}

/** The error that a promise must reject with. */
export function failure(promise: Promise<unknown>): Promise<unknown> {
  return promise.then(
    () => Promise.reject(new Error("It succeeded, and should have failed")),
    (error) => error,
  );
}

export interface Connection {
  /** What each call of `alive` promised. */
  promises: number[];
  ready(): Promise<unknown>;
  /** Resolves to the connection's error, if it has one. */
  ended: Promise<unknown>;
  abort(reason?: unknown): void;
}

/** One adapter, with stand-ins for all the shared code around it. */
export interface Rig {
  adapter: Adapter;
  settings: Record<string, unknown>;
  clock: FakeClock;
  logs: LogFields[];
  events: PlatformEvent[];
  countedCalls: number;
  /** Where a webhook adapter is served, on loopback. */
  url: string | undefined;
  /** Replace it to hold up or fail the storing of events. What it returns is the ending for a caller that waits. */
  store(events: PlatformEvent[]): Promise<Ending | undefined>;
  /** Starts one connection's life. */
  connect(url?: string): Connection;
  /** Waits for `count` events, and takes all that have come. */
  take(count?: number): Promise<PlatformEvent[]>;
  stop(): Promise<void>;
}

export interface RigOptions {
  storage?: Map<string, string | undefined>;
  secrets?: Map<string, string | undefined>;
  clock?: FakeClock;
  fetch?: Fetch;
}

type Emit = (events: PlatformEvent[]) => Promise<Ending | undefined>;

/** The webhook entry's steps, without the store. */
function serveWebhook(webhook: Webhook, credential: string, emit: Emit): Server<undefined> {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(incoming) {
      const { headers } = incoming;
      const request = { headers, query: new URL(incoming.url).searchParams, body: await incoming.bytes() };
      const challenge = webhook.challenge?.(request, credential);
      if (challenge) return challenge;
      if ((await webhook.verify(request, credential)) !== true) return new Response(null, { status: 401 });
      try {
        const text = new TextDecoder().decode(webhook.decode?.(request.body, credential) ?? request.body);
        const payload = await webhook.parse({ headers, query: request.query, text } as Verified);
        const ending = await emit(payload.events);
        return (ending && payload.answer?.(ending)) ?? payload.acknowledge();
      } catch (error) {
        return new Response((error as Error).message, { status: error instanceof BadPayload ? 400 : 503 });
      }
    },
  });
}

function keyValues(map = new Map<string, string | undefined>()): KeyValues {
  return { get: async (key) => map.get(key), set: async (key, value) => void map.set(key, value) };
}

export async function adapterRig(definition: Definition, given: object, options: RigOptions = {}): Promise<Rig> {
  const { clock = fakeClock(Date.now()), fetch = channelFetch("") } = options;
  const settings = definition.settings.parse(given);
  const logs: LogFields[] = [];
  const logAt = (level: string) => (message: string, fields?: LogFields) =>
    void logs.push({ level, message, ...fields });
  const adapter = (await definition.load())(settings, {
    channel: "main",
    clock,
    log: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
    fetch,
    proxyFor: () => undefined,
    countCall: () => rig.countedCalls++,
    alert: (cause, cure) => logAt("warn")(cause, { cure }),
    storage: keyValues(options.storage),
    secrets: keyValues(options.secrets),
  });

  const stopped = new AbortController();
  let cursor: string | undefined;
  async function emit(events: PlatformEvent[], next?: string): Promise<Ending | undefined> {
    const ending = await rig.store(events);
    rig.events.push(...events);
    cursor = next ?? cursor;
    return ending;
  }
  const credential = String(settings[definition.webhook?.credential ?? ""] ?? "");
  const server = adapter.webhook && serveWebhook(adapter.webhook, credential, emit);

  const rig: Rig = {
    adapter,
    settings,
    clock,
    logs,
    events: [],
    countedCalls: 0,
    url: server && `http://127.0.0.1:${server.port}/webhook`,
    store: async () => undefined,

    connect(url = rig.url ?? "") {
      const controller = new AbortController();
      const promises: number[] = [];
      const context = {
        signal: AbortSignal.any([controller.signal, stopped.signal]),
        alive: (ms: number) => void promises.push(ms),
      };
      const life = adapter.listen
        ? adapter.listen({ ...context, cursor, emit: async (events, next) => void (await emit(events, next)) })
        : adapter.webhook?.register?.(url, context);
      let broken: unknown;
      const isAlive = (): boolean => {
        if (promises.length === 0 && broken) throw broken;
        return !life || promises.length > 0;
      };
      return {
        promises,
        ready: () => until(isAlive, "the connection to call alive()"),
        ended: Promise.resolve(life).catch((error) => (broken = error)),
        abort: (reason) => controller.abort(reason),
      };
    },

    async take(count = 1) {
      await until(() => rig.events.length >= count, `${count} event(s) to be emitted`);
      return rig.events.splice(0);
    },

    async stop() {
      stopped.abort();
      await server?.stop(true);
    },
  };
  return rig;
}
