// DingTalk's Stream transport: tickets, frames, acknowledgements and the rotation of connections.

export const ROBOT_TOPIC = "/v1.0/im/bot/messages/get";
const TICKET_MS = 90_000;
const LINGER_MS = 10_000;
const RESEND_MS = 60_000;

/** The sources disagree on whether an unacknowledged message comes again, so `resends` chooses. Time acts in `tick`. */
export function streamServer({ now, resends, events }) {
  const tickets = new Map();
  const sockets = new Set();
  const waiting = new Map();
  const counts = { opened: 0, heartbeats: 0, dropped: 0 };
  let frames = 0;

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch(request) {
      const ticket = new URL(request.url).searchParams.get("ticket");
      const data = tickets.get(ticket);
      tickets.delete(ticket);
      if (!data || now() > data.expiresAt || stream.refusesUpgrades) return new Response(null, { status: 401 });
      return server.upgrade(request, { data }) ? undefined : new Response(null, { status: 400 });
    },
    websocket: {
      idleTimeout: 0,
      sendPings: false,
      open(socket) {
        counts.opened++;
        sockets.add(socket);
        events.emit("connected");
      },
      close: (socket) => void sockets.delete(socket),
      ping: () => void counts.heartbeats++,
      message(_, text) {
        const { code, headers, data } = JSON.parse(text);
        const push = waiting.get(headers.messageId);
        if (code !== 200 || typeof data !== "string" || !push) return;
        if (!(push.topic === "ping" ? data === push.data : "response" in JSON.parse(data))) return;
        if (push.topic === ROBOT_TOPIC && stream.losesAck()) return;
        waiting.delete(headers.messageId);
        events.emit("acknowledged", push.data);
      },
    },
  });

  const live = () => [...sockets].filter(({ data }) => data.closesAt === undefined);

  function write(socket, type, topic, data) {
    const messageId = `push_${++frames}`;
    const headers = { topic, messageId, contentType: "application/json", time: String(now()) };
    socket.send(JSON.stringify({ specVersion: "1.0", type, headers, data }));
    if (topic !== "disconnect") waiting.set(messageId, { topic, data, at: now() });
  }

  const stream = {
    counts,
    refusesUpgrades: false,
    losesAck: () => false,
    connections: () => sockets.size,
    ready: () => live().length > 0,
    unacknowledged: () => waiting.size,

    issue(subscriptions) {
      const ticket = crypto.randomUUID();
      const subscribed = subscriptions.some(({ type, topic }) => type === "CALLBACK" && topic === ROBOT_TOPIC);
      tickets.set(ticket, { subscribed, expiresAt: now() + TICKET_MS });
      return { endpoint: `ws://127.0.0.1:${server.port}/connect`, ticket };
    },

    /** Gives a robot message to one connection. With none, it is gone. */
    push(data) {
      const takers = live().filter((socket) => socket.data.subscribed);
      if (takers.length === 0) return void counts.dropped++;
      write(takers[frames % takers.length], "CALLBACK", ROBOT_TOPIC, data);
      events.emit("pushed");
    },

    raw(frame) {
      for (const socket of live()) socket.send(frame);
    },

    ping() {
      for (const socket of live()) write(socket, "SYSTEM", "ping", JSON.stringify({ opaque: crypto.randomUUID() }));
    },

    announceDisconnect() {
      for (const socket of live()) {
        socket.data.closesAt = now() + LINGER_MS;
        write(socket, "SYSTEM", "disconnect", '{"reason":"connection is expired"}');
      }
    },

    drop() {
      for (const socket of sockets) socket.terminate();
    },

    /** Does what will have fallen due in `aheadMs`. */
    tick(aheadMs = 0) {
      const time = now() + aheadMs;
      for (const socket of sockets) if (socket.data.closesAt <= time) socket.close();
      if (!resends || !stream.ready()) return;
      for (const [messageId, { topic, data, at }] of [...waiting]) {
        if (topic !== ROBOT_TOPIC || time < at + RESEND_MS) continue;
        waiting.delete(messageId);
        stream.push(data);
      }
    },

    stop: () => void server.stop(true),
  };
  return stream;
}
