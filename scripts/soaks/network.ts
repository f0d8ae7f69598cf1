import { connect, createServer, type Socket } from "node:net";

const REQUEST_LINE = /^([A-Z]+) (\S+) HTTP\/1/;
const TOO_MANY = "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n";

/** Every channel's proxy, so that a fault needs nothing of a platform's simulator. It reaches only loopback. */
export function faultyNetwork() {
  const clients = new Set<Socket>();

  function serve(client: Socket) {
    // A client reuses one connection for plain requests to different servers.
    const upstreams = new Map<string, Socket>();
    let current: Socket | undefined;
    let isTunnel = false;
    const open = (port) =>
      connect({ port: Number(port), host: "127.0.0.1", noDelay: true })
        .on("data", (bytes) => client.write(bytes))
        .on("error", () => client.destroy())
        .on("close", () => client.end());

    clients.add(client);
    client.on("error", () => client.destroy());
    client.on("close", () => {
      clients.delete(client);
      for (const upstream of upstreams.values()) upstream.destroy();
    });
    client.on("data", (bytes) => {
      const [, method, target] = (!isTunnel && REQUEST_LINE.exec(bytes.toString("latin1", 0, 2048))) || [];
      if (!method) return current?.write(bytes);
      if (network.limiting) {
        network.refused++;
        current = undefined;
        return client.end(TOO_MANY);
      }
      isTunnel = method === "CONNECT";
      current = upstreams.getOrInsertComputed(new URL(isTunnel ? `http://${target}` : target).port, open);
      return isTunnel ? client.write("HTTP/1.1 200 OK\r\n\r\n") : current.write(bytes);
    });
  }

  const server = createServer({ noDelay: true }, serve).listen(0, "127.0.0.1");
  const network = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** While this is set, every request is answered 429. */
    limiting: false,
    refused: 0,
    /** Breaks every connection, with whatever is under way on it. */
    cut() {
      for (const client of clients) client.destroy();
    },
    stop() {
      server.close();
      network.cut();
    },
  };
  return network;
}
