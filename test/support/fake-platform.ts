import { z } from "zod";
import { markdownDialect, secret } from "../../src/contract/index.ts";
import { until } from "./clock.ts";

const FOREVER = 2 ** 50;

/**
 * A platform in memory, for testing shared code with no I/O between it and the clock.
 * `capabilities` overrides the defaults, and `extend(adapter, platform)` may add or replace adapter methods.
 */
export function fakePlatform({ type = "fake", capabilities = {}, extend = (adapter) => adapter } = {}) {
  const faults = [];
  let count = 0;

  async function call(method, details, signal, apply = () => undefined) {
    const entry = { method, ...details };
    platform.calls.push(entry);
    const fault = faults.find((fault) => fault.times > 0 && fault.method === method && fault.when(entry));
    if (!fault) return apply();
    fault.times--;
    const result = fault.applied ? apply() : undefined;
    if (fault.error instanceof Error) throw fault.error;
    const hung = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    await Promise.race([hung, ...(fault.error === "hang" ? [] : [fault.error])]);
    return fault.applied ? result : apply();
  }

  const createAdapter = (settings, { channel, clock }) => {
    const where = ({ conversation, inReplyTo }) => ({ channel, at: clock.now(), ...conversation, inReplyTo });
    return extend(
      {
        botId: settings.bot ?? channel,
        capabilities: () => ({
          dialect: { ...markdownDialect, keepsSource: true },
          textLimit: { size: 4000, unit: "utf16", countsMarkup: true },
          streaming: "buffered",
          ...capabilities,
        }),
        async listen(context) {
          await call("listen", { channel, at: clock.now(), token: settings.token }, context.signal);
          const { promise, resolve, reject } = Promise.withResolvers();
          const connection = { ...context, close: resolve, break: reject };
          platform.connections.set(channel, connection);
          context.alive(FOREVER);
          context.signal.addEventListener("abort", resolve);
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
            Object.assign(
              platform.sent.find((sent) => sent.id === id),
              { text: message.text, format: message.format, buttons: message.buttons },
            );
          }),
        typing: { set: (to, on, signal) => call("typing", { ...where(to), on }, signal), refreshMs: 4000 },
        privateChat: (account) => account,
      },
      { ...platform, call, where },
    );
  };

  const platform = {
    definition: {
      type,
      name: "Fake",
      settings: z.strictObject({ token: secret("The token."), bot: z.string().optional() }),
      manifest: { upstream: "none", status: "simulated" },
      load: async () => createAdapter,
    },
    /** The live listeners by channel: each one's context, with `close()` and `break(error)`. */
    connections: new Map(),
    /** Every call that an adapter was asked to make. */
    calls: [],
    /** The bot's messages as they stand now, edits applied. */
    sent: [],
    callsOf: (method) => platform.calls.filter((entry) => entry.method === method),
    texts: (chat?) => platform.sent.filter((sent) => chat === undefined || sent.chat === chat).map((sent) => sent.text),

    /** A user writes, in private unless `chat` is given. Resolves with the event once it is stored. */
    async say(text, { from = "mira", name, role, chat, thread, channel = "chat", cursor, ...fields } = {}) {
      const event = {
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

    /**
     * Spoils calls to come. `error` is thrown, or is "hang", or is a promise that the call waits for.
     * With `applied`, the call takes effect first. Returns what lifts the fault.
     */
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
