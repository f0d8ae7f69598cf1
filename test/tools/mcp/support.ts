import { afterEach } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { Redactor } from "../../../src/runtime/redactor.ts";
import { McpServers } from "../../../src/tools/mcp/servers.ts";
import { scratch } from "../../config/support.ts";
import { fakeClock } from "../../support/clock.ts";

export const signal = new AbortController().signal;

/** Returns a function that sets up servers from `[mcp]` tables. They are closed after each test of the calling file. */
export function rigs() {
  const { folder, load } = scratch();
  const opened = [];
  afterEach(() => Promise.all(opened.splice(0).map((servers) => servers.close())));

  return async (tables, env = {}) => {
    const [clock, redactor, home, lines, debugged] = [fakeClock(), new Redactor(), folder(), [], []];
    const note = (line) => lines.push(line);
    const log = { debug: (line) => debugged.push(line), info: note, warn: note, error: note };
    const servers = new McpServers({ clock, log, redactor });
    opened.push(servers);
    const configure = async (mcp) =>
      servers.reconcile((await load(stringify({ mcp }), { env, redactor, file: join(home, "config.toml") })).mcp);
    await configure(tables);
    const tools = (...wanted) => servers.tools(wanted, signal);
    const call = async (source, input = {}, ending = signal) => (await tools(source))[0].run(input, { signal: ending });
    const file = join(home, "pids");
    const pids = () => (existsSync(file) ? (readFileSync(file, "utf8").match(/\d+/g) ?? []).map(Number) : []);
    return { servers, clock, home, lines, debugged, configure, tools, call, pids };
  };
}
