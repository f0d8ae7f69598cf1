import { chmodSync, rmSync, symlinkSync } from "node:fs";
import type { Server } from "bun";
import { parseListen } from "../config/load.ts";
import { lazily } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { codeOf, messageOf, OperatorError } from "../runtime/errors.ts";
import { controlSocket, signpost } from "./control-socket.ts";
import { routes } from "./routes.ts";

export interface Servers {
  url: URL;
  /** Requests that are under way go on. */
  stopAccepting(): void;
  close(): Promise<void>;
}

/** Opens the HTTP port, and the control socket through which the command line reaches this process. */
export function serve(gateway: Gateway, dataDir: string): Servers {
  const web = listen(gateway);
  const unix = controlSocket(dataDir);
  let control: Server<undefined>;
  try {
    // We hold the folder's lock, so a socket that is there was left by a process that has died.
    rmSync(unix, { force: true });
    control = Bun.serve({ unix, development: false, fetch: controlHandler(gateway, web.url) });
    chmodSync(unix, 0o600);
  } catch (error) {
    web.stop(true);
    throw new OperatorError(`Cannot open ${unix}: ${messageOf(error)}. Choose a server.data_dir on a local disk.`);
  }
  pointSignpost(gateway.config().file, dataDir);
  const stopAccepting = (): void => void Promise.all([web.stop(), control.stop()]);
  return {
    url: web.url,
    stopAccepting,
    async close() {
      // Lets the answers to callers that were just dismissed go out first.
      await new Promise((resolve) => setImmediate(resolve));
      await Promise.all([web.stop(true), control.stop(true)]);
      rmSync(unix, { force: true });
      pointSignpost(gateway.config().file, undefined);
    },
  };
}

/** Its routes are not in memory until the command line first asks. */
function controlHandler(
  gateway: Gateway,
  webUrl: URL,
): (request: Request, server: Server<undefined>) => Promise<Response> {
  const load = lazily(async () => (await import("./control.ts")).controlRoutes(gateway, webUrl));
  return async (request, server) => (await load()).fetch(request, server);
}

function pointSignpost(configFile: string, dataDir: string | undefined): void {
  try {
    rmSync(signpost(configFile), { force: true });
    if (dataDir) symlinkSync(dataDir, signpost(configFile));
  } catch {
    // The config's folder may be read-only. The command line then goes by what the file says.
  }
}

function listen(gateway: Gateway): Server<undefined> {
  const address = gateway.config().server.listen;
  try {
    // Each route caps bodies itself, by a setting that can be reloaded.
    const unlimited = { maxRequestBodySize: Number.MAX_SAFE_INTEGER };
    return Bun.serve({ ...parseListen(address), ...unlimited, development: false, fetch: routes(gateway).fetch });
  } catch (error) {
    const cause =
      codeOf(error) === "EADDRINUSE" ? "another program is using it, or it is not this machine's" : messageOf(error);
    throw new OperatorError(`Cannot listen on ${address}: ${cause}. Choose another address in server.listen.`);
  }
}
