import { readFileSync } from "node:fs";
import { Models } from "../../../src/agents/models/models.ts";
import { configSchema } from "../../../src/config/schema.ts";
import { modelSimulator } from "../../simulators/model.ts";
import { fakeClock, until } from "../../support/clock.ts";

const schema = configSchema([]);
const cleanups = [];

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export const recorded = (name) => readFileSync(new URL(`../../../fixtures/models/${name}`, import.meta.url), "utf8");
export const event = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`;
export const says = (content) => new Response(event({ content }, "stop"));
export const forever = () => new Promise(() => {});

export const IMAGE = "data:image/png;base64,aGk=";
export const WEATHER = { name: "weather", description: "Tells it.", parameters: { type: "object" } };
export const withImage = { messages: [{ role: "user", content: "See", images: [IMAGE] }] };

/** An address that counts as remote. Every request goes to `server` instead. */
export function asRemote(server) {
  const real = globalThis.fetch;
  const toLoopback = (url, init) => real(new URL(new URL(url).pathname, server.url), { ...init, proxy: false });
  globalThis.fetch = Object.assign(toLoopback, { preconnect: real.preconnect });
  cleanups.push(() => {
    globalThis.fetch = real;
  });
  return "http://models.invalid/v1";
}

export function simulate(options) {
  const simulator = modelSimulator(options);
  cleanups.push(simulator.stop);
  return simulator;
}

/** A server with only the given paths. A route is a JSON reply or a function of the request. */
export function serve(routes) {
  const paths = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    fetch(request) {
      const { pathname } = new URL(request.url);
      paths.push(pathname);
      const route = routes[pathname] ?? routes["*"] ?? (() => new Response("no", { status: 404 }));
      return typeof route === "function" ? route(request) : Response.json(route);
    },
  });
  cleanups.push(() => void server.stop(true));
  return { url: server.url.origin, paths };
}

export function modelConfig(name, { fault, concurrencyIsDefault, ...settings }) {
  return {
    name,
    concurrency: 1,
    ...schema.parse({ models: { [name]: settings } }).models[name],
    fault,
    concurrencyIsDefault,
  };
}

export const configs = (tables) =>
  new Map(Object.entries(tables).map(([name, settings]) => [name, modelConfig(name, settings)]));

/** `Models` with one model, "local", on a clock that stands still. */
export function connect(base_url, settings = {}) {
  const clock = fakeClock();
  const lines = [];
  const write = (message) => lines.push(message);
  const warnings = [];
  const warn = (message) => warnings.push(message);
  const models = new Models({ clock, log: { debug: write, info: write, warn, error: write } });
  cleanups.push(() => models.close());
  models.reconcile(configs({ local: { base_url, ...settings } }));

  /** `result` never rejects: it is the completion or the error. */
  function ask(content = "hi", { model = models.get("local"), ...fields } = {}) {
    const stop = new AbortController();
    const call = { deltas: [], stop, done: false };
    const request = { messages: [{ role: "user", content }], actor: "mira", priority: "person", signal: stop.signal };
    call.result = model
      .complete({ ...request, onText: (delta) => call.deltas.push(delta), ...fields })
      .catch((error) => error)
      .finally(() => {
        call.done = true;
      });
    return call;
  }

  let retries = 0;
  /** Waits for the next pause between two tries, and returns its length. */
  async function nextPause() {
    await until(() => lines.filter((line) => line.includes("again")).length > retries);
    retries++;
    return clock.pending()[0];
  }

  /** Lets each pause between tries pass until the call ends. */
  async function outlast(call) {
    const paused = () => lines.filter((line) => line.includes("again")).length > retries;
    while ((await until(() => call.done || paused())) && !call.done) await clock.advance(await nextPause());
    return call.result;
  }

  const facts = () => models.get("local").facts(new AbortController().signal);
  const context = async () => (await facts()).contextTokens;
  return { models, clock, lines, warnings, ask, facts, context, nextPause, outlast };
}
