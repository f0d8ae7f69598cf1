import type { McpConfig } from "../config/config.ts";
import type { Gateway } from "../gateway.ts";
import { DAY, SECOND } from "../runtime/clock.ts";
import type { Credential } from "./credentials.ts";
import { OAuth, type Tokens } from "./oauth.ts";

/** A token that is about to expire might do so on its way. */
const MARGIN_MS = 30 * SECOND;

/** Opens sealed credentials, and keeps them fresh. */
export class Vault {
  /** A refresh token may be good only once, so the work on one credential is done in turn. */
  readonly #busy = new Map<string, Promise<unknown>>();

  constructor(private readonly gateway: Gateway) {}

  /** A token other than the `refused` one, or undefined if the person has to sign in again. What it throws may pass. */
  token(credential: Credential, server: McpConfig, refused?: string): Promise<string | undefined> {
    const { secret } = credential;
    const open = (): Promise<string | undefined> => this.#open(credential, server, refused);
    const mine = (this.#busy.get(secret) ?? Promise.resolve()).then(open, open).finally(() => {
      if (this.#busy.get(secret) === mine) this.#busy.delete(secret);
    });
    this.#busy.set(secret, mine);
    return mine;
  }

  async #open(credential: Credential, server: McpConfig, refused: string | undefined): Promise<string | undefined> {
    const { store, secrets, clock, credentials } = this.gateway;
    const { account, secret, used_at } = credential;
    const sealed = await secrets.get(secret);
    if (sealed === undefined) return undefined;
    const used = "UPDATE credentials SET used_at = ? WHERE account = ? AND secret = ?";
    if (clock.now() - used_at >= DAY) await store.note(() => store.run(used, clock.now(), account, secret));

    const { access, expiresAt = Infinity, refresh, provider }: Tokens = JSON.parse(sealed);
    if (!refresh || !provider) return access === refused ? undefined : access;
    if (access !== refused && clock.now() < expiresAt - MARGIN_MS) return access;
    const fresh = await new OAuth(clock, server).refresh(provider, refresh);
    if (!fresh) return undefined;
    await store.insist(() => secrets.set(secret, JSON.stringify(fresh)));
    if (credentials.find(account, server)?.secret === secret) return fresh.access;
    // They signed out meanwhile.
    await secrets.unset(secret);
    return undefined;
  }
}
