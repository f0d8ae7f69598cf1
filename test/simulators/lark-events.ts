// How Lark hands events over: by long connection or by webhook, until they are acknowledged.
import { createCipheriv, createHash, randomBytes } from "node:crypto";
import { decodeFrame, encodeFrame } from "./lark-frames.ts";

const SERVICE = 42;
const ACK_DEADLINE_MS = 3000;
const RETRY_AFTER_MS = [15_000, 300_000, 3_600_000, 21_600_000];

/** A webhook request, as `fetch` takes it. */
export function sealed(payload, key, { now = Date.now(), signed = true, space = "" } = {}) {
  const iv = randomBytes(16);
  const cipher = createCipheriv("aes-256-cbc", createHash("sha256").update(key).digest(), iv);
  const text = typeof payload === "string" ? payload : JSON.stringify(payload);
  const body = `{"encrypt":${space}"${Buffer.concat([iv, cipher.update(text), cipher.final()]).toString("base64")}"}`;
  const [timestamp, nonce] = [String(Math.floor(now / 1000)), randomBytes(6).toString("hex")];
  const signature = {
    "x-lark-request-timestamp": timestamp,
    "x-lark-request-nonce": nonce,
    "x-lark-signature": createHash("sha256").update(`${timestamp}${nonce}${key}${body}`).digest("hex"),
  };
  return { method: "POST", headers: { "content-type": "application/json", ...(signed && signature) }, body };
}

export function larkEvents({ now, encryptKey, pingSeconds, keepsWhileOffline, endlessRetryMs, onMoment }) {
  const clientConfig = { PingInterval: pingSeconds, ReconnectCount: -1, ReconnectInterval: 120, ReconnectNonce: 30 };
  const sockets = new Set();
  const tickets = new Set();
  /** The events that are not acknowledged yet, by the number of their frames. */
  const pending = new Map();
  let numbered = 0;
  let webhookUrl: string | undefined;

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      if (tickets.delete(new URL(request.url).searchParams.get("ticket")) && !events.refusesUpgrades) {
        if (server.upgrade(request, { data: { silent: false } })) return undefined;
      }
      return new Response(null, { status: 403, headers: { "handshake-status": "403" } });
    },
    websocket: {
      idleTimeout: 0,
      sendPings: false,
      open(socket) {
        sockets.add(socket);
        events.opened++;
        for (const delivery of [...pending.values()]) if (delivery.tries === 0 || endlessRetryMs) offer(delivery);
      },
      close: (socket) => void sockets.delete(socket),
      message(socket, bytes) {
        if (socket.data.silent) return;
        const { seq, service, method, headers, payload } = decodeFrame(bytes);
        if (service !== SERVICE) return socket.close(1008);
        if (method === 1 && "biz_rt" in headers) return settle(pending.get(seq), JSON.parse(payload).code === 200);
        if (method !== 0 || headers.type !== "ping") return socket.close(1008);
        events.pings++;
        socket.send(encodeFrame({ service, method, headers: { type: "pong" }, payload: events.pong }));
      },
    },
  });

  function settle(delivery, accepted) {
    if (!delivery) return;
    const counts = accepted && (endlessRetryMs || now() - delivery.offeredAt <= ACK_DEADLINE_MS);
    if (counts && !onMoment("acknowledgement lost")) {
      pending.delete(delivery.number);
      onMoment("acknowledged");
    } else if (!accepted) events.refused++;
  }

  function offerByWebhook(delivery) {
    fetch(webhookUrl, { ...sealed(delivery.payload, encryptKey, { now: now() }), proxy: false })
      .then(async (response) => (await response.bytes()) && response.status === 200)
      .catch(() => false)
      .then((accepted) => {
        settle(delivery, accepted);
        if (endlessRetryMs) setTimeout(() => pending.has(delivery.number) && offer(delivery), endlessRetryMs);
      });
  }

  function offerBySocket({ number, payload, type, fragments }) {
    const socket = [...sockets][number % sockets.size];
    const bytes = Buffer.from(typeof payload === "string" ? payload : JSON.stringify(payload));
    const size = Math.ceil(bytes.length / fragments);
    const sum = Math.ceil(bytes.length / size);
    // Fragments may come in any order.
    for (let seq = sum - 1; seq >= 0 && !socket.data.silent; seq--) {
      const headers = { type, message_id: `frame-${number}`, sum, seq, trace_id: `trace-${number}` };
      const part = bytes.subarray(seq * size, (seq + 1) * size);
      socket.send(encodeFrame({ seq: number, log: number, service: SERVICE, method: 1, headers, payload: part }));
    }
    setImmediate(() => onMoment("message handed over"));
  }

  function offer(delivery) {
    if (!webhookUrl && sockets.size === 0) {
      if (!keepsWhileOffline) pending.delete(delivery.number);
      return;
    }
    delivery.offeredAt = now();
    delivery.dueAt = now() + (delivery.retried ? RETRY_AFTER_MS[delivery.tries] : Number.NaN);
    delivery.tries++;
    if (webhookUrl) offerByWebhook(delivery);
    else offerBySocket(delivery);
  }

  const events = {
    opened: 0,
    pings: 0,
    /** How many events were answered with a failure. */
    refused: 0,
    refusesUpgrades: false,
    pong: JSON.stringify(clientConfig),
    connections: () => sockets.size,
    pending: () => pending.size,

    endpoint() {
      const ticket = `ticket-${crypto.randomUUID()}`;
      tickets.add(ticket);
      const query = `fpid=1&device_id=9&service_id=${SERVICE}&ticket=${ticket}`;
      return { URL: `ws://127.0.0.1:${server.port}/ws?${query}`, ClientConfig: clientConfig };
    },

    /** `payload` may be text, which is sent as it is. */
    push(payload, { type = "event", fragments = 1, retried = true } = {}) {
      const delivery = { number: ++numbered, payload, type, fragments, retried, tries: 0 };
      pending.set(delivery.number, delivery);
      offer(delivery);
    },

    /** Offers again what is due by `now`, or with `all`, whatever has a try left. */
    retry(all = false) {
      for (const delivery of [...pending.values()]) if (delivery.dueAt <= (all ? Infinity : now())) offer(delivery);
    },

    /** Saves the address as the console does: only if it answers the challenge. */
    async deliverTo(url, { check = true } = {}) {
      if (check) {
        const challenge = crypto.randomUUID();
        const request = sealed({ challenge, token: "v".repeat(32), type: "url_verification" }, encryptKey, {
          signed: false,
        });
        const answer = await (await fetch(url, { ...request, proxy: false })).json();
        if (answer.challenge !== challenge) throw new Error("The address did not answer the challenge");
      }
      webhookUrl = url;
    },

    /** Sends bytes, or a data frame with these headers. */
    raw(frame) {
      const bytes = frame.headers ? encodeFrame({ service: SERVICE, method: 1, payload: "{}", ...frame }) : frame;
      for (const socket of sockets) socket.send(bytes);
    },
    /** The open sockets stay open, and carry nothing more. */
    silence() {
      for (const socket of sockets) socket.data.silent = true;
    },
    disconnect() {
      for (const socket of [...sockets]) socket.terminate();
    },
    stop() {
      pending.clear();
      server.stop(true);
    },
  };
  return events;
}
