import { afterEach } from "bun:test";
import { channelFetch } from "../../src/channels/fetch.ts";
import { BadPayload } from "../../src/contract/index.ts";
import { fakeClock, until } from "../support/clock.ts";

export const never = new AbortController().signal;

export const outgoing = (text, fields = {}) => ({
  text,
  format: "markup",
  key: crypto.randomUUID(),
  quote: false,
  possibleRepeat: false,
  ...fields,
});

/** The error that a promise must reject with. */
export const failure = (promise) =>
  promise.then(
    () => Promise.reject(new Error("It succeeded")),
    (error) => error,
  );

/** Call once in a file or suite. What it returns takes anything with a `stop`, to be stopped after the test. */
export function stoppedAfterEach() {
  const running = [];
  afterEach(() => Promise.all(running.splice(0).map((thing) => thing.stop())));
  return (thing) => {
    running.unshift(thing);
    return thing;
  };
}

/** The webhook entry's steps, without the store. */
function serveWebhook(webhook, credential, emit) {
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(incoming) {
      const { headers } = incoming;
      const request = { headers, query: new URL(incoming.url).searchParams, body: await incoming.bytes() };
      const challenge = webhook.challenge?.(request, credential);
      if (challenge) return challenge;
      if (!(await webhook.verify(request, credential))) return new Response(null, { status: 401 });
      try {
        const text = new TextDecoder().decode(webhook.decode?.(request.body, credential) ?? request.body);
        const payload = await webhook.parse({ headers, query: request.query, text });
        const ending = await emit(payload.events);
        return payload.answer?.(ending) ?? payload.acknowledge();
      } catch (error) {
        return new Response(error.message, { status: error instanceof BadPayload ? 400 : 503 });
      }
    },
  });
}

/** One adapter, with stand-ins for all the shared code around it. */
export async function adapterRig(definition, given, { storage = new Map(), clock = fakeClock(Date.now()) } = {}) {
  const settings = definition.settings.parse(given);
  const logs = [];
  const logAt = (level) => (message, fields) => void logs.push({ level, message, ...fields });
  const keyValues = (map) => ({
    get: async (key) => map.get(key),
    set: async (key, value) => void map.set(key, value),
  });
  const adapter = (await definition.load())(settings, {
    channel: "main",
    clock,
    log: { debug: logAt("debug"), info: logAt("info"), warn: logAt("warn"), error: logAt("error") },
    fetch: channelFetch(""),
    proxyFor: () => undefined,
    countCall: () => rig.countedCalls++,
    storage: keyValues(storage),
    secrets: keyValues(new Map()),
  });

  const stopped = new AbortController();
  let cursor = "";
  async function emit(events, next = cursor) {
    const ending = await rig.store(events);
    rig.events.push(...events);
    cursor = next;
    return ending;
  }
  const server = adapter.webhook && serveWebhook(adapter.webhook, settings[definition.webhook.credential], emit);

  const rig = {
    adapter,
    settings,
    clock,
    logs,
    events: [],
    countedCalls: 0,
    url: server && `http://127.0.0.1:${server.port}/webhook`,
    /** Replace it to hold up or fail the storing of events. What it returns is the ending for a caller that waits. */
    store: async () => {},

    /** Starts one connection's life. `ended` resolves to its error, if it has one. */
    connect(url = rig.url) {
      const controller = new AbortController();
      const promises = [];
      const context = {
        signal: AbortSignal.any([controller.signal, stopped.signal]),
        alive: (ms) => promises.push(ms),
      };
      const life = adapter.listen
        ? adapter.listen({ ...context, cursor: cursor || undefined, emit })
        : adapter.webhook.register?.(url, context);
      return {
        promises,
        ready: () => until(() => !life || promises.length > 0),
        ended: Promise.resolve(life).catch((error) => error),
        abort: (reason?) => controller.abort(reason),
      };
    },

    /** Waits for `count` events, and takes all that have come. */
    async take(count = 1) {
      await until(() => rig.events.length >= count);
      return rig.events.splice(0);
    },

    async stop() {
      stopped.abort();
      await server?.stop(true);
    },
  };
  return rig;
}
