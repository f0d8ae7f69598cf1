// QQ's WebSocket gateway, with sessions that can be resumed.

const intentOf = (name) => 1 << (name === "INTERACTION_CREATE" ? 26 : 25);

export function qqGateway({ now, rules, isToken }) {
  const sockets = new Set();
  const sessions = new Map();
  const listeners = new Set();
  /** Only the newest session is sent events. */
  let current: { id: string; intents: number; log: object[]; confirmed: number; socket?: object; leftAt?: number };

  const send = (socket, frame) => socket.send(JSON.stringify(frame));
  const isResumable = (session) => session && (session.socket || now() - session.leftAt < rules.resumeMs);

  function refuse(socket, code) {
    send(socket, { op: 9, d: false });
    if (rules.closesAfterRefusal) socket.close(code);
  }

  function dispatch(session, event) {
    const frame = { op: 0, s: session.log.length + 1, ...event };
    session.log.push(frame);
    if (session.socket) send(session.socket, frame);
  }

  function attach(socket, session) {
    session.socket?.close(4009);
    session.socket = socket;
    socket.data.session = session;
    current = session;
  }

  const operations = {
    1(socket, seq) {
      const { session } = socket.data;
      if (seq !== null && !Number.isInteger(seq)) return socket.close(4002);
      if (session) session.confirmed = Math.max(session.confirmed, seq ?? 0);
      if (rules.answersHeartbeats) send(socket, { op: 11 });
    },
    2(socket, { token, intents, shard }) {
      if (!isToken(token)) return refuse(socket, 4004);
      if (String(shard) !== "0,1") return refuse(socket, 4010);
      if (!Number.isInteger(intents) || intents & ~rules.grantedIntents) return refuse(socket, 4014);
      const session = { id: crypto.randomUUID(), intents, log: [], confirmed: 0 };
      sessions.set(session.id, session);
      attach(socket, session);
      const user = { id: "11586990140073229091", username: "Turnpike", bot: true };
      dispatch(session, { t: "READY", d: { version: 1, session_id: session.id, user, shard } });
    },
    6(socket, { token, session_id, seq }) {
      const session = sessions.get(session_id);
      if (!isToken(token)) return refuse(socket, 4004);
      if (rules.resumeClose) return socket.close(rules.resumeClose);
      if (!isResumable(session)) return refuse(socket, 4006);
      // It is assumed that a heartbeat's number trims what can be replayed.
      if (!(seq >= session.confirmed && seq <= session.log.length)) return refuse(socket, 4007);
      attach(socket, session);
      session.confirmed = seq;
      for (const frame of session.log.slice(seq)) send(socket, frame);
      dispatch(session, { t: "RESUMED", d: "" });
    },
  };

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request, self) => (self.upgrade(request, { data: {} }) ? undefined : new Response(null, { status: 400 })),
    websocket: {
      idleTimeout: 0,
      open(socket) {
        sockets.add(socket);
        send(socket, { op: 10, d: { heartbeat_interval: rules.heartbeatMs } });
      },
      message(socket, text) {
        const frame = JSON.parse(text);
        gateway.received.push(frame);
        if (operations[frame.op]) operations[frame.op](socket, frame.d);
        else socket.close(4001);
        for (const listener of listeners) listener(frame);
      },
      close(socket) {
        sockets.delete(socket);
        const { session } = socket.data;
        if (session?.socket === socket) Object.assign(session, { socket: undefined, leftAt: now() });
      },
    },
  });

  const gateway = {
    url: `ws://127.0.0.1:${server.port}/websocket/`,
    /** Every frame that a client has sent. */
    received: [],
    /** Called after a client's frame has been acted on. */
    onFrame: (listener) => listeners.add(listener),
    connections: () => sockets.size,
    ready: () => current?.socket !== undefined,

    /** Says whether a session took the event. With none, QQ drops it. */
    push(event) {
      const taken = Boolean(isResumable(current) && current.intents & intentOf(event.t));
      if (taken) dispatch(current, event);
      return taken;
    },
    /** The events of the newest session that no heartbeat or resume has covered. */
    unconfirmed: () => current?.log.slice(current.confirmed).filter(({ id }) => id) ?? [],

    /** Sends a frame, or any text, to every client. */
    send(frame) {
      for (const socket of sockets) socket.send(typeof frame === "string" ? frame : JSON.stringify(frame));
    },
    /** Without a code, the network fails. */
    close(code?) {
      for (const socket of sockets) {
        if (code) socket.close(code);
        else socket.terminate();
      }
    },
    forgetSessions() {
      sessions.clear();
      current = undefined;
    },
    stop: () => void server.stop(true),
  };
  return gateway;
}
