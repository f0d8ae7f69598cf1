import * as z from "zod";
import {
  type Adapter,
  type AdapterFactory,
  type Capabilities,
  type Conversation,
  type Definition,
  type Destination,
  type ListenContext,
  type MessageEvent,
  markdownDialect,
  type OutgoingMessage,
  type PlatformEvent,
  type ReplyTarget,
  type Sender,
  secret,
} from "../src/contract/index.ts";
import { until } from "./clock.ts";

const FOREVER = 2 ** 50;

const settings = z.strictObject({
  token: secret("The token."),
  bot: z.string().optional().describe("The bot's id. By default, the channel's name."),
});

/** Where and when a call was made. */
export type Place = Conversation & { channel: string; at: number; inReplyTo?: ReplyTarget };
export type Call = { method: string } & Record<string, unknown>;
export type Posted = Place & OutgoingMessage & { id: string };
export type Listener = ListenContext & { close(): void; break(error: unknown): void };

/** An error is thrown, and a promise is waited for. */
export type Spoiler = Error | "hang" | Promise<unknown>;

interface FaultOptions {
  times: number;
  when(call: Call): boolean;
  /** The call takes effect first. */
  applied: boolean;
}

interface Route {
  channel?: string;
  cursor?: string;
}

interface Saying extends Route, Omit<Sender, "id">, Partial<MessageEvent> {
  from?: string;
  /** A group. Without it, the chat is private. */
  chat?: string;
  thread?: string;
}

export interface FakePlatform {
  definition: Definition<typeof settings>;
  /** The live listeners by channel. */
  connections: Map<string, Listener>;
  /** Every call that an adapter was asked to make. */
  calls: Call[];
  /** The bot's messages as they stand now, edits applied. */
  sent: Posted[];
  callsOf(method: string): Call[];
  texts(chat?: string): string[];
  /** A user writes. Resolves with the event once it is stored. */
  say(text: string, options?: Saying): Promise<MessageEvent>;
  emit(events: PlatformEvent[], route?: Route): Promise<void>;
  /** Spoils calls to come. Returns what lifts the fault. */
  fail(method: string, error: Spoiler, options?: Partial<FaultOptions>): () => void;
}

/** For methods that `extend` adds: `call` records one, and lets `fail` spoil it. */
export interface FakeInsides extends FakePlatform {
  call<T = undefined>(method: string, details: object, signal: AbortSignal, apply?: () => T): Promise<T>;
  where(to: Destination): Place;
}

export interface FakeOptions {
  type?: string;
  /** Overrides the defaults. */
  capabilities?: Partial<Capabilities>;
  /** May add or replace adapter methods. */
  extend?(adapter: Adapter, platform: FakeInsides): Adapter;
}

/** A platform in memory, for testing shared code with no I/O between it and the clock. */
export function fakePlatform({
  type = "fake",
  capabilities,
  extend = (adapter) => adapter,
}: FakeOptions = {}): FakePlatform {
  const faults: (FaultOptions & { method: string; error: Spoiler })[] = [];
  let count = 0;

  async function call<T>(
    method: string,
    details: object,
    signal: AbortSignal,
    apply = () => undefined as T,
  ): Promise<T> {
    const entry = { method, ...details };
    platform.calls.push(entry);
    const fault = faults.find((fault) => fault.times > 0 && fault.method === method && fault.when(entry));
    if (!fault) return apply();
    fault.times--;
    const early = fault.applied ? { result: apply() } : undefined;
    if (fault.error instanceof Error) throw fault.error;
    const hung = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    await Promise.race([hung, ...(fault.error === "hang" ? [] : [fault.error])]);
    return early ? early.result : apply();
  }

  const createAdapter: AdapterFactory<z.output<typeof settings>> = ({ bot, token }, { channel, clock }) => {
    const where = ({ conversation, inReplyTo }: Destination): Place => ({
      channel,
      at: clock.now(),
      ...conversation,
      inReplyTo,
    });
    const adapter: Adapter = {
      botId: bot ?? channel,
      capabilities: () => ({
        dialect: { ...markdownDialect, keepsSource: true },
        textLimit: { size: 4000, unit: "utf16", countsMarkup: true },
        streaming: "buffered",
        ...capabilities,
      }),
      async listen(context) {
        await call("listen", { channel, at: clock.now(), token }, context.signal);
        const { promise, resolve, reject } = Promise.withResolvers<void>();
        const connection = { ...context, close: resolve, break: reject };
        platform.connections.set(channel, connection);
        context.alive(FOREVER);
        context.signal.addEventListener("abort", () => resolve());
        await promise.finally(
          () => platform.connections.get(channel) === connection && platform.connections.delete(channel),
        );
      },
      send: (to, message, signal) =>
        call("send", { ...where(to), ...message }, signal, () => {
          const id = `b${++count}`;
          platform.sent.push({ id, ...where(to), ...message });
          return { id };
        }),
      edit: (to, id, message, signal) =>
        call("edit", { ...where(to), id, ...message }, signal, () => {
          const posted = platform.sent.find((sent) => sent.id === id);
          if (!posted) throw new Error(`There is no message ${id} to edit`);
          Object.assign(posted, { text: message.text, format: message.format, buttons: message.buttons });
        }),
      typing: { set: (to, on, signal) => call("typing", { ...where(to), on }, signal), refreshMs: 4000 },
      privateChat: (account) => account,
    };
    return extend(adapter, { ...platform, call, where });
  };

  const platform: FakePlatform = {
    definition: {
      type,
      name: "Fake",
      settings,
      manifest: { upstream: "none", strategy: "port", testedVersion: "1.0.0", versionRange: "1", status: "simulated" },
      sample: {},
      load: async () => createAdapter,
    },
    connections: new Map(),
    calls: [],
    sent: [],
    callsOf: (method) => platform.calls.filter((entry) => entry.method === method),
    texts: (chat) => platform.sent.filter((sent) => chat === undefined || sent.chat === chat).map((sent) => sent.text),

    async say(text, { from = "mira", name, role, chat, thread, channel, cursor, ...fields } = {}) {
      const event: MessageEvent = {
        type: "message",
        id: `m${++count}`,
        conversation: { chat: chat ?? from, thread, kind: chat ? "group" : "private" },
        sender: { id: from, name, role },
        parts: [{ type: "text", text }],
        ...fields,
      };
      await platform.emit([event], { channel, cursor });
      return event;
    },

    async emit(events, { channel = "chat", cursor } = {}) {
      const connection = await until(() => platform.connections.get(channel), `${channel} to connect`);
      await connection.emit(events, cursor);
    },

    fail(method, error, { times = 1, when = () => true, applied = false } = {}) {
      const fault = { method, error, times, when, applied };
      faults.push(fault);
      return () => {
        fault.times = 0;
      };
    },
  };
  return platform;
}
