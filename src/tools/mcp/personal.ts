import type { McpConfig } from "../../config/config.ts";
import type { Gateway } from "../../gateway.ts";
import type { Credential } from "../../requests/credentials.ts";
import { Vault } from "../../requests/vault.ts";
import { MINUTE } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/errors.ts";
import { Redactor } from "../../runtime/redactor.ts";
import { abortable } from "../../runtime/signals.ts";
import type { Arguments, ToolResult, ToolSpec } from "../tool.ts";
import { Server, UNAVAILABLE } from "./server.ts";

interface Session {
  server: Server;
  config: McpConfig;
  token: string;
  cancelTimer?(): void;
}

/** With `specs` if it went well. */
export type Listing = ToolResult & { specs?: ToolSpec[] };

const SIGNED_OUT: ToolResult = { text: "Not run: the sign-in is no longer valid.", failed: true, unauthorized: true };

/** A session for each credential that is in use. Nothing passes between them, not even the list of tools. */
export class PersonalServers {
  readonly #vault: Vault;
  /** By the name of the credential's secret. */
  readonly #sessions = new Map<string, Session>();
  readonly #unclosed = new Set<Server>();
  #closed = false;

  constructor(private readonly gateway: Gateway) {
    this.#vault = new Vault(gateway);
  }

  list(credential: Credential, config: McpConfig, signal: AbortSignal): Promise<Listing> {
    return this.#use(credential, config, signal, (server) => abortable(listOf(server), signal));
  }

  call(
    credential: Credential,
    config: McpConfig,
    { name, input }: { name: string; input: Arguments },
    signal: AbortSignal,
  ): Promise<ToolResult> {
    return this.#use(credential, config, signal, (server) => server.call(name, input, signal));
  }

  /** Tries a token that has not been kept yet. */
  async verify(config: McpConfig, token: string): Promise<"accepted" | "rejected" | "unreachable"> {
    const server = this.#open(config, token);
    const { specs, unauthorized } = await listOf(server).finally(() => this.#retire(server));
    return specs ? "accepted" : unauthorized ? "rejected" : "unreachable";
  }

  /** Ends a credential's session once its running calls have finished. */
  drop(secret: string): void {
    const session = this.#sessions.get(secret);
    if (!session) return;
    this.#sessions.delete(secret);
    session.cancelTimer?.();
    this.#retire(session.server);
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const secret of this.#sessions.keys()) this.drop(secret);
    await Promise.all([...this.#unclosed].map((server) => server.close()));
  }

  /** A 401 means that nothing ran, so the work is done again with a fresh token. */
  async #use(
    credential: Credential,
    config: McpConfig,
    signal: AbortSignal,
    work: (server: Server) => Promise<Listing>,
  ): Promise<Listing> {
    const { store, credentials, log } = this.gateway;
    const { secret } = credential;
    let refused: string | undefined;
    for (let tries = 0; tries < 2; tries++) {
      const token = await abortable(this.#vault.token(credential, config, refused), signal).catch((error) => {
        signal.throwIfAborted();
        log.warn(messageOf(error));
        return null;
      });
      if (token === null || this.#closed) return UNAVAILABLE;
      if (token === undefined) break;
      const { server } = this.#sessionOf(secret, config, token);
      const result = await work(server);
      // Left to itself it would keep trying, with nobody asking.
      if (server.status.state === "failed" && this.#sessions.get(secret)?.server === server) this.drop(secret);
      if (!result.unauthorized) return result;
      refused = token;
    }
    await store.insist(() => store.note(() => credentials.discard(credential)));
    return SIGNED_OUT;
  }

  #sessionOf(secret: string, config: McpConfig, token: string): Session {
    const known = this.#sessions.get(secret);
    if (known && (known.token !== token || !Bun.deepEquals(known.config, config))) this.drop(secret);
    const session = this.#sessions.getOrInsertComputed(secret, () => ({
      server: this.#open(config, token),
      config,
      token,
    }));
    session.cancelTimer?.();
    session.cancelTimer = this.gateway.clock.after(config.idle_minutes * MINUTE, () => this.drop(secret));
    return session;
  }

  #open(config: McpConfig, token: string): Server {
    const { clock, log } = this.gateway;
    // Not the shared one, through which anybody could have a word of their choice masked for everyone.
    const redactor = new Redactor();
    redactor.add(token);
    const headers = { ...config.headers, Authorization: `Bearer ${token}` };
    const server = new Server({ clock, log, redactor }, { ...config, headers });
    this.#unclosed.add(server);
    return server;
  }

  #retire(server: Server): void {
    server.retire().then(() => this.#unclosed.delete(server));
  }
}

async function listOf(server: Server): Promise<Listing> {
  const specs = await server.list();
  return specs ? { text: "", specs } : server.unavailable;
}
