import { OperatorError } from "../runtime/errors.ts";
import { callServer, findDataDir } from "./control.ts";
import type { Start } from "./run.ts";

/** The control routes: those of the running server if there is one, else the same ones in this process. */
export interface Door extends AsyncDisposable {
  serverIsRunning: boolean;
  /** Posts `body` as JSON. A refusal is thrown as an `OperatorError`. */
  post(path: string, body?: object): Promise<Response>;
}

export async function openDoor(configFile: string, start: Start): Promise<Door> {
  const dataDir = findDataDir(configFile);
  const through =
    (call: (path: string, init: RequestInit) => Promise<Response | undefined> | Response): Door["post"] =>
    async (path, body = {}) => {
      const response = await call(path, { method: "POST", body: JSON.stringify(body) });
      if (!response) throw new OperatorError("Turnpike is no longer running.");
      if (!response.ok) throw new OperatorError(await response.text());
      return response;
    };
  if (await callServer(dataDir, "/status")) {
    return {
      serverIsRunning: true,
      post: through((path, init) => callServer(dataDir, path, init)),
      [Symbol.asyncDispose]: async () => {},
    };
  }
  const { controlRoutes } = await import("../http/control.ts");
  const app = await start({ configFile, terminalOnly: true, log: { level: "fatal" } });
  const routes = controlRoutes(app);
  return {
    serverIsRunning: false,
    post: through((path, init) => routes.request(path, init)),
    [Symbol.asyncDispose]: () => app.stop(),
  };
}
