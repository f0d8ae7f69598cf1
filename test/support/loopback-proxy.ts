import { connect, createServer } from "node:net";

/** An HTTP proxy that reaches only loopback. `freeze` makes its tunnels swallow everything and stay open. */
export function loopbackProxy() {
  const tunnels = [];
  const paths = [];
  const sockets = new Set();
  const track = (socket) => {
    sockets.add(socket);
    return socket.on("error", () => socket.destroy()).on("close", () => sockets.delete(socket));
  };
  const server = createServer((client) => {
    let upstream = null;
    track(client).on("close", () => upstream?.destroy());
    client.on("data", function route(bytes) {
      // A client reuses one connection for plain requests to different servers.
      const [, method, target] = /^([A-Z]+) (\S+) HTTP\//.exec(bytes.toString("latin1")) ?? [];
      if (!method) return upstream.write(bytes);
      const { port, pathname } = new URL(method === "CONNECT" ? `http://${target}` : target);
      upstream?.destroy();
      upstream = track(connect(Number(port), "127.0.0.1"));
      upstream.pipe(client);
      if (method === "CONNECT") {
        tunnels.push({ client, upstream });
        client.write("HTTP/1.1 200 OK\r\n\r\n");
        client.off("data", route).pipe(upstream);
      } else {
        paths.push(pathname);
        upstream.write(bytes);
      }
    });
  }).listen(0, "127.0.0.1");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    tunnels,
    /** Of the plain HTTP requests that it passed on. */
    paths,
    freeze() {
      for (const { client, upstream } of tunnels) for (const end of [client, upstream]) end.unpipe().resume();
    },
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
