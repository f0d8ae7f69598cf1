import { readLines, removeFolder, spawn, temporaryFolder } from "../support/children.ts";
import { freePort, waitFor } from "../support/wait.ts";

/**
 * Someone else's HTTP server on loopback, with an empty home folder and a proxy that leads nowhere.
 * `launch(port)` gives its `command` and `env`. It is ready once `readyPath` answers 200.
 */
export async function startServer(launch, readyPath) {
  const home = temporaryFolder("turnpike-peer");
  const nowhere = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => void socket.end() } });
  const proxy = `http://127.0.0.1:${nowhere.port}`;
  const port = freePort();
  const { command, env } = launch(port);
  let child: ReturnType<typeof spawn> | undefined;

  const server = {
    url: `http://127.0.0.1:${port}`,
    env: { PATH: process.env.PATH, HOME: home, HTTP_PROXY: proxy, HTTPS_PROXY: proxy, ...env },
    logs: [],
    async start() {
      child = spawn(command, { cwd: home, env: server.env });
      const record = (message) => server.logs.push({ message });
      let ended = false;
      Promise.all([readLines(child.stdout, record), readLines(child.stderr, record)]).then(() => (ended = true));
      const answers = async () => {
        if (ended) throw new Error(`${command[0]} ended:\n${server.logs.map(({ message }) => message).join("\n")}`);
        return (await fetch(`${server.url}${readyPath}`, { proxy: false }).catch(() => undefined))?.ok;
      };
      await waitFor(`${command[0]} to listen`, answers, { seconds: 120, everyMs: 25 });
    },
    kill: () => child.kill("SIGKILL"),
    async [Symbol.asyncDispose]() {
      await server.kill();
      nowhere.stop(true);
      removeFolder(home);
    },
  };
  await server.start();
  return server;
}
