import { resolve } from "node:path";
import { isListen, parseListen } from "../config/listen.ts";
import { startRelay } from "../relay/server/server.ts";
import { systemClock as clock } from "../runtime/clock.ts";
import { codeOf, OperatorError } from "../runtime/errors.ts";
import { Logs } from "../runtime/logs.ts";
import { Redactor } from "../runtime/redactor.ts";
import { VERSION } from "../runtime/version.ts";

export interface ServeOptions {
  listen: string;
  dataDir: string;
  json?: boolean;
}

/** Serves until a signal says to stop. */
export async function serveRelay(options: ServeOptions): Promise<void> {
  if (!isListen(options.listen))
    throw new OperatorError('--listen is not an address and port. Write it like "127.0.0.1:8788".');
  const listen = parseListen(options.listen);
  const dataDir = resolve(options.dataDir);
  const color = process.env.NO_COLOR === undefined && Bun.enableANSIColors;
  const logs = new Logs({ write: (line) => console.log(line.trimEnd()), color }, clock, new Redactor());
  if (options.json) logs.settings.format = "json";
  const log = logs.logger("relay");

  const stopping = Promise.withResolvers<void>();
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => stopping.resolve());
  const relay = startRelay({ listen, dataDir, clock, log });
  // The runtime's own report would print the error's fields, and they might hold what passed through.
  for (const fault of ["unhandledRejection", "uncaughtException"]) {
    process.on(fault, (error) => log.error("unexpected fault", { kind: error?.name, code: codeOf(error) }));
  }
  log.info(`Turnpike ${VERSION} relay is listening on ${relay.url.origin}`, { data: dataDir });
  if (!/^(127\.|::1$|localhost$)/.test(listen.hostname))
    log.warn("this port speaks plain HTTP. Outside your own network, put it behind a reverse proxy with HTTPS");

  await stopping.promise;
  log.info("stopping");
  await relay.close();
}
