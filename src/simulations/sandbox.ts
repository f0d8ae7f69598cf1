// A second Turnpike inside the first, on a database in memory. It has none of the real accounts, memories, credentials
// or channels, so no feature has to know of simulations to keep them apart, and all that it writes ends with it.
import { Database } from "bun:sqlite";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Agents } from "../agents/agents.ts";
import { SIMULATION } from "../channels/built-in.ts";
import type { Config, ConfigFile } from "../config/config.ts";
import type { Gateway } from "../gateway.ts";
import { type Gate, gateOf } from "../inbox/webhook.ts";
import { Knowledge } from "../knowledge/knowledge.ts";
import { Credentials } from "../requests/credentials.ts";
import { migrations } from "../store/migrations.ts";
import { Store } from "../store/store.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import type { Tool } from "../tools/tool.ts";

/** What only the place that puts the parts together can give. */
export interface Workshop {
  /** The host's own. */
  file: ConfigFile;
  /** Parts that have connected nothing, and follow no file. */
  assemble(file: ConfigFile, store: Store, config: Config): Promise<Gateway>;
  dismantle(gateway: Gateway): Promise<void>;
  /** What the HTTP server does with a webhook. */
  receive(gateway: Gateway, gate: Gate, request: Request, holdOpen: () => AbortSignal): Promise<Response>;
}

export interface Sandbox extends AsyncDisposable {
  gateway: Gateway;
  post(request: Request, signal: AbortSignal): Promise<Response>;
}

/** Offers the real servers' tools, so that the model is asked what it really would be, and calls none of them. */
class IdleServers extends McpServers {
  constructor(private readonly host: Gateway) {
    super(host);
  }

  override async tools(wanted: readonly string[], signal: AbortSignal): Promise<Tool[]> {
    const run = async (): Promise<{ text: string }> => ({ text: "This is a simulation, so the call was not made." });
    return (await this.host.mcp.tools(wanted, signal)).map((tool) => ({ ...tool, run }));
  }

  override nameFor(server: string, tool: string): string {
    return this.host.mcp.nameFor(server, tool);
  }
}

/** A token typed into a simulation would let its calls act on a real account. */
class NoCredentials extends Credentials {
  override holdToken(): void {}
}

export async function openSandbox(host: Gateway, workshop: Workshop, config: Config): Promise<Sandbox> {
  await using opened = new AsyncDisposableStack();
  const dataDir = config.server.data_dir;
  opened.defer(() => rm(dataDir, { recursive: true, force: true }));
  const db = new Database(":memory:", { strict: true });
  for (const step of ["PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY", ...migrations]) db.run(step);
  const store = opened.adopt(new Store(db, host.clock), (store) => store.close());
  // Only an admin can edit the config from a chat, and here even that would find no file.
  const file = { ...workshop.file, dataDir, file: join(dataDir, "config.toml") };
  const gateway = opened.adopt(await workshop.assemble(file, store, config), workshop.dismantle);

  // The real models' queues, so that a simulation waits its turn. Its failures reach no admin and no status.
  gateway.agents = new Agents(host.clock, host.models.apart(), () => {});
  gateway.mcp = new IdleServers(host);
  gateway.credentials = new NoCredentials(() => gateway);
  // It searches the real index, and is never told to index.
  gateway.knowledge = new Knowledge(() => host);
  (await gateway.hooks.prepare(config.hooks))();
  await (await gateway.channels.prepare(config.channels))();

  const channel = gateway.channels.get(SIMULATION);
  const gate = channel && gateOf(channel);
  if (!gate) throw new Error(`the simulation's channel did not start: ${channel?.health.cause}`);
  const resources = opened.move();
  return {
    gateway,
    post: (request, signal) => workshop.receive(gateway, gate, request, () => signal),
    [Symbol.asyncDispose]: () => resources.disposeAsync(),
  };
}
