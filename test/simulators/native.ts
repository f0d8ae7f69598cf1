import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { faultPlan, isApplied, loopback } from "./loopback.ts";

/**
 * A program on the other side of the native channel. It signs and verifies with the `standardwebhooks` package.
 * That package judges timestamps by the real time, so a test with a clock of its own passes it as `now`.
 */
export function nativeSimulator({ secret = `whsec_${randomBytes(32).toString("base64")}`, port = 0, now } = {}) {
  const webhook = new Webhook(secret);
  const faults = faultPlan();
  const listeners = new Set();
  const seen = new Set();

  function verified({ headers, body }) {
    try {
      if (!now) return webhook.verify(body, headers);
      const sentAt = new Date(headers["webhook-timestamp"] * 1000);
      const expected = webhook.sign(headers["webhook-id"], sentAt, body);
      const fresh = Math.abs(now() - sentAt) <= 300_000;
      return fresh && headers["webhook-signature"].split(" ").includes(expected) ? JSON.parse(body) : undefined;
    } catch {
      return undefined;
    }
  }

  const server = loopback((request) => {
    if (request.method !== "POST" || request.url.pathname !== "/replies") return request.answer({ status: 404 });
    if (request.headers["content-type"] !== "application/json") return request.answer({ status: 415 });
    const body = verified(request);
    if (!body) return request.answer({ status: 401 });
    const reply = { id: request.headers["webhook-id"], ...body };
    const fault = faults.take("reply", reply);
    native.attempts.push(reply);
    if (isApplied(fault) && !seen.has(reply.id)) {
      seen.add(reply.id);
      native.replies.push(reply);
      for (const listener of listeners) listener(reply);
    }
    const headers = { ...(fault?.retryAfter && { "retry-after": fault.retryAfter }), ...fault?.headers };
    request.answer({ status: fault?.status ?? 204, headers }, fault);
  }, port);

  const native = {
    secret,
    replyUrl: `${server.url}/replies`,
    /** The verified deliveries, each as its body plus `id`. A repeat of an id is dropped, as the standard asks. */
    replies: [],
    /** Every verified request, with repeats and those that met a fault. */
    attempts: [],

    /** The three headers for a body. */
    sign: (text, { id = `msg_${crypto.randomUUID()}`, now: at = now?.() ?? Date.now() } = {}) => ({
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(at / 1000)),
      "webhook-signature": webhook.sign(id, new Date(at), text),
    }),

    /** Posts a signed body and returns the `Response`. A string goes as it stands; `now` is in milliseconds. */
    post(url, body, { wait = false, signal, headers, ...signing } = {}) {
      const text = typeof body === "string" ? body : JSON.stringify(body);
      return fetch(wait ? `${url}?wait=true` : url, {
        method: "POST",
        headers: { "content-type": "application/json", ...native.sign(text, signing), ...headers },
        body: text,
        proxy: false,
        signal,
      });
    },

    onReply(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },

    /** `fail(fault, { times, when })` spoils deliveries that are still to come. It returns what lifts the fault. */
    fail: (fault, options?) => faults.add("reply", fault, options),
    down: server.down,
    up: server.up,
    stop: server.down,
  };
  return native;
}
