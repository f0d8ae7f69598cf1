import type { Server } from "bun";
import { formatListen, type Listen } from "../../config/listen.ts";
import type { Clock, Logger } from "../../contract/index.ts";
import { codeOf, messageOf, OperatorError } from "../../runtime/errors.ts";
import { lockFolder } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import { MOST_FRAME_BYTES, MOST_UNSENT_BYTES } from "../limits.ts";
import { TUNNEL_PATH } from "../protocol.ts";
import { type Holder, holderOf } from "./accounts.ts";
import { openRelayStore } from "./database.ts";
import { Exchange } from "./exchange.ts";

export interface RelayOptions {
  listen: Listen;
  dataDir: string;
  clock: Clock;
  log: Logger;
}

export interface RelayServer {
  url: URL;
  close(): Promise<void>;
}

export function startRelay({ listen, dataDir, clock, log }: RelayOptions): RelayServer {
  using opened = new DisposableStack();
  opened.defer(lock(dataDir));
  const store = opened.adopt(openRelayStore(dataDir, clock, { create: true }), (store) => store.close());
  const exchange = opened.adopt(new Exchange(store, clock, log), (exchange) => exchange.close());
  const server = serve(listen, store, exchange, log);
  const parts = opened.move();
  return {
    url: server.url,
    async close() {
      exchange.close();
      await server.stop(true);
      parts.dispose();
    },
  };
}

function lock(folder: string): () => void {
  try {
    return lockFolder(folder);
  } catch (error) {
    const cause = messageOf(error).replace(/ \(a server, .*?\)/, "");
    throw new OperatorError(cause.replace("server.data_dir", "--data-dir"));
  }
}

function serve(listen: Listen, store: Store, exchange: Exchange, log: Logger): Server<Holder> {
  // An error's message might quote what passed through.
  const report = (error: Error): void => log.error("unexpected fault", { kind: error.name, code: codeOf(error) });
  const fetch = (request: Request, server: Server<Holder>): Response | undefined => {
    const path = URL.parse(request.url)?.pathname;
    if (path === "/healthz") return new Response("ok\n");
    if (path !== TUNNEL_PATH) return refusal(404, "This is a Turnpike relay. It has no pages.");
    // Checked before the upgrade, so that a stranger never holds a tunnel.
    const token = /^Bearer (\S+)$/.exec(request.headers.get("authorization") ?? "")?.[1];
    const holder = token && holderOf(store, token);
    if (!holder) {
      log.warn("refused a wrong token");
      return refusal(401, "The token is not one of this relay's.", { "www-authenticate": "Bearer" });
    }
    if (!exchange.mayDial(holder)) return refusal(429, "This account dials too often.", { "retry-after": "1" });
    if (server.upgrade(request, { data: holder })) return undefined;
    return refusal(426, "A tunnel is a WebSocket. Check that the reverse proxy passes upgrades.");
  };
  try {
    return Bun.serve<Holder>({
      ...listen,
      development: false,
      maxRequestBodySize: 1024,
      fetch,
      error(error) {
        report(error);
        return refusal(500, "The relay failed.");
      },
      websocket: {
        maxPayloadLength: MOST_FRAME_BYTES,
        backpressureLimit: MOST_UNSENT_BYTES,
        closeOnBackpressureLimit: true,
        open: (socket) => exchange.opened(socket),
        message: (socket, data) => exchange.received(socket, data),
        close: (socket, code) => exchange.closed(socket, code),
        error(error, socket) {
          report(error);
          socket.terminate();
        },
      },
    });
  } catch (error) {
    const cause =
      codeOf(error) === "EADDRINUSE" ? "another program is using it, or it is not this machine's" : messageOf(error);
    throw new OperatorError(`Cannot listen on ${formatListen(listen)}: ${cause}. Choose another with --listen.`);
  }
}

function refusal(status: number, text: string, headers?: Record<string, string>): Response {
  return new Response(`${text}\n`, { status, headers: { ...headers, connection: "close" } });
}
