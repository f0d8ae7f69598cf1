import type { Config, McpConfig } from "../../config/config.ts";
import { BUILT_IN_TOOLS } from "../../config/schema.ts";
import { chooseFrom } from "../../config/suggest.ts";
import { abortable } from "../../runtime/signals.ts";
import type { Tool, ToolSpec } from "../tool.ts";
import type { McpParts } from "./link.ts";
import { type McpStatus, Server } from "./server.ts";

export type { McpStatus };

const LONGEST_NAME = 64;

/** The configured MCP servers. The protocol's library is loaded when the first of them starts. */
export class McpServers {
  #servers = new Map<string, Server>();
  readonly #retiring = new Set<Server>();
  readonly #warned = new Set<string>();

  constructor(private readonly parts: McpParts) {}

  /** Starts nothing. A server whose connection settings changed is stopped once its running calls have finished. */
  reconcile(configs: Config["mcp"]): void {
    const previous = this.#servers;
    this.#servers = new Map();
    for (const [name, config] of configs) {
      const old = previous.get(name);
      const kept = old && Bun.deepEquals(connectionOf(old.config), connectionOf(config));
      if (kept) {
        old.config = config;
        previous.delete(name);
      }
      this.#servers.set(name, kept ? old : new Server(this.parts, config));
    }
    for (const server of previous.values()) {
      this.#retiring.add(server);
      server.retire().then(() => this.#retiring.delete(server));
    }
  }

  /** The tools that `wanted` names as SERVER or SERVER/TOOL, less those of servers that cannot start or need a sign-in. */
  async tools(wanted: readonly string[], signal: AbortSignal): Promise<Tool[]> {
    signal.throwIfAborted();
    const byServer = Map.groupBy(wanted, (entry) => entry.split("/", 1)[0] ?? "");
    const names = [...byServer.keys()].filter((name) => this.#isShared(name)).sort();
    if (names.length === 0) return [];
    const lists = await abortable(Promise.all(names.map((name) => this.#list(name))), signal);
    return names.flatMap((server, index) => {
      const [specs, entries = []] = [lists[index], byServer.get(server)];
      if (!specs) return [];
      this.#warnOfMissing(server, entries, specs);
      return specs
        .filter(({ name }) => entries.includes(server) || entries.includes(`${server}/${name}`))
        .map((spec) => this.#toolOf(server, spec));
    });
  }

  status(): McpStatus[] {
    return [...this.#servers.values()].map(({ status }) => status);
  }

  /** Ends running calls too. Once it resolves, no process is left. */
  async close(): Promise<void> {
    await Promise.all([...this.#servers.values(), ...this.#retiring].map((server) => server.close()));
  }

  #isShared(name: string): boolean {
    const server = this.#servers.get(name);
    return server !== undefined && server.config.sign_in === undefined;
  }

  async #list(name: string): Promise<ToolSpec[] | undefined> {
    const server = this.#servers.get(name);
    const specs = await server?.list();
    return this.#servers.get(name) === server ? specs : this.#list(name);
  }

  #toolOf(server: string, spec: ToolSpec): Tool {
    return {
      ...spec,
      name: this.nameFor(server, spec.name),
      source: `${server}/${spec.name}`,
      // Looked up for each call, since a turn may outlast a reload.
      run: async (input, { signal }) =>
        (this.#isShared(server) ? this.#servers.get(server)?.call(spec.name, input, signal) : undefined) ?? {
          text: "The tool's server is no longer configured, so the call was not made.",
          failed: true,
        },
    };
  }

  /** It depends on no other tool, so a server that comes or goes at run time renames nothing. */
  nameFor(server: string, tool: string): string {
    const name = `${server}_${tool}`;
    const valid = name.replace(/[^\w-]+/g, "_");
    const mayBeAnothers = this.#servers
      .keys()
      .some((other) => other.length > server.length && name.startsWith(`${other}_`));
    if (valid === name && name.length <= LONGEST_NAME && !mayBeAnothers && !BUILT_IN_TOOLS.includes(name)) return name;
    const mark = `_${Bun.hash.crc32(`${server}/${tool}`).toString(36)}`;
    return valid.slice(0, LONGEST_NAME - mark.length) + mark;
  }

  #warnOfMissing(server: string, entries: string[], specs: ToolSpec[]): void {
    const names = specs.map(({ name }) => name);
    for (const entry of entries) {
      const tool = entry.slice(server.length + 1);
      if (entry === server || names.includes(tool) || this.#warned.has(entry)) continue;
      this.#warned.add(entry);
      const cure = names.length > 0 ? chooseFrom(tool, names) : "It offers none.";
      this.parts.log.warn(`the MCP server ${server} has no tool named ${tool}. ${cure}`);
    }
  }
}

function connectionOf({ command, cwd, env, url, headers, sign_in, fault }: McpConfig): object {
  return { command, cwd, env, url, headers, sign_in, fault };
}
