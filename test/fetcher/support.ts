import { onTestFinished } from "bun:test";
import { GuardedFetcher } from "../../src/fetcher/guarded.ts";
import { fakeClock } from "../support/clock.ts";

/** A site on loopback called site.test, and a fetcher that can connect to nothing else. */
export function site(respond, { clock = fakeClock(), names = {} } = {}) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      requests.push(request.headers.toJSON());
      return respond(new URL(request.url).pathname, request);
    },
  });
  onTestFinished(() => void server.stop(true));
  const connections = [];
  const fetcher = new GuardedFetcher({
    clock,
    resolve: async (name) => ({ "site.test": ["127.0.0.1"], ...names })[name] ?? [],
    isPublic: (address, port) => address === "127.0.0.1" && port === server.port,
    transport(url, init) {
      connections.push(url.origin);
      return url.origin === server.url.origin ? fetch(url, init) : Promise.reject(new Error("not the test's server"));
    },
  });
  return { url: `http://site.test:${server.port}`, fetcher, clock, requests, connections };
}

/** A body that sends `first` and then nothing more. */
export const stalled = (first, cancel?) =>
  new ReadableStream({ start: (controller) => controller.enqueue(Buffer.from(first)), cancel });

export const never = new AbortController().signal;
