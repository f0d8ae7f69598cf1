import type { McpConfig } from "../config/config.ts";
import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { DAY, HOUR } from "../runtime/clock.ts";
import type { PersonalServers } from "../tools/mcp/personal.ts";
import type { BrowserFlows } from "./browser-flows.ts";

/** One account's sign-in to one server. */
export interface Credential {
  account: number;
  server: string;
  purpose: string;
  /** The name under which its tokens are sealed. */
  secret: string;
  created_at: number;
  /** To the day. */
  used_at: number;
}

/** The slash keeps these secrets out of reach of `turnpike secrets` and of the config. The time of sealing follows. */
export const SECRET_PREFIX = "@credential/";

const OF_ACCOUNTS = "account IN (SELECT value FROM json_each(?))";

/** What a person agreed to. A credential is never sent to another address, nor shared if it was given for own use. */
export function purposeOf({ sign_in, url, owner }: McpConfig): string {
  return `${sign_in} ${owner === undefined ? "own" : "shared"} ${Bun.SHA256.hash(url ?? "", "base64url")}`;
}

/** People's own credentials for MCP servers. Each belongs to one account, and does not follow an identity link. */
export class Credentials {
  /** By message. They are never stored unsealed, so a crash loses them, and their sender is told. */
  readonly #typed = new Map<number, string>();
  #servers: Promise<PersonalServers> | undefined;
  #flows: Promise<BrowserFlows> | undefined;

  constructor(readonly gateway: () => Gateway) {}

  servers(): Promise<PersonalServers> {
    this.#servers ??= import("../tools/mcp/personal.ts").then((loaded) => new loaded.PersonalServers(this.gateway()));
    return this.#servers;
  }

  flows(): Promise<BrowserFlows> {
    this.#flows ??= import("./browser-flows.ts").then((loaded) => new loaded.BrowserFlows(this.gateway()));
    return this.#flows;
  }

  /** Keeps the token that was taken out of a message, until that message's turn. */
  holdToken(message: number, token: string): void {
    this.#typed.set(message, token);
  }

  takeToken(message: number): string | undefined {
    const token = this.#typed.get(message);
    this.#typed.delete(message);
    return token;
  }

  find(account: number, server: McpConfig): Credential | undefined {
    const sql = "SELECT * FROM credentials WHERE account = ? AND server = ? AND purpose = ?";
    return this.gateway().store.get(sql, account, server.name, purposeOf(server));
  }

  countOf(account: number): number {
    const sql = "SELECT count(*) AS count FROM credentials WHERE account = ?";
    return this.gateway().store.get<{ count: number }>(sql, account)?.count ?? 0;
  }

  /** Where these accounts have signed in, for an export. No token leaves. */
  exportOf(accounts: number[]): Json[] {
    const sql = `SELECT channel, sender, server, strftime('%FT%TZ', created_at / 1000, 'unixepoch') AS since
      FROM credentials JOIN accounts ON id = account WHERE ${OF_ACCOUNTS} ORDER BY account, server`;
    return this.gateway().store.all(sql, JSON.stringify(accounts));
  }

  /** Says whether there was one. Call inside a write. */
  signOut(account: number, server: string): boolean {
    return this.#remove("account = ? AND server = ?", account, server) > 0;
  }

  /** For one that its server refuses. A newer sign-in stays. Call inside a write. */
  discard({ account, secret }: Credential): void {
    this.#remove("account = ? AND secret = ?", account, secret);
  }

  /** Their credentials and their requests. Call inside a write. */
  erase(accounts: number[]): void {
    this.#remove(OF_ACCOUNTS, JSON.stringify(accounts));
    this.gateway().approvals.erase(accounts);
  }

  async sweep(): Promise<void> {
    const { store, clock, config } = this.gateway();
    for (const message of this.#typed.keys())
      if (!store.get("SELECT 1 FROM messages WHERE id = ? AND turn IS NULL", message)) this.#typed.delete(message);
    await store.note(() => {
      this.#remove("used_at > ? AND used_at < ?", ...store.ages.beyond(config().requests.credential_days * DAY));
      // Sealed for a sign-in that a crash cut short.
      const orphans = "name > ? AND name < ? AND name NOT IN (SELECT secret FROM credentials)";
      store.run(`DELETE FROM secrets WHERE ${orphans}`, SECRET_PREFIX, `${SECRET_PREFIX}${clock.now() - HOUR}`);
    });
  }

  async close(): Promise<void> {
    await (await this.#servers)?.close();
  }

  #remove(condition: string, ...values: (string | number)[]): number {
    const { store } = this.gateway();
    const sql = `DELETE FROM credentials WHERE ${condition} RETURNING secret`;
    const removed = store.all<Pick<Credential, "secret">>(sql, ...values);
    for (const { secret } of removed) {
      store.run("DELETE FROM secrets WHERE name = ?", secret);
      store.afterCommit(() => this.#servers?.then((servers) => servers.drop(secret)));
    }
    return removed.length;
  }
}
