import type { McpConfig } from "../config/config.ts";
import { sameSecret } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { privateAddress } from "../outbox/alerts.ts";
import { type Account, accountById } from "../people/accounts.ts";
import { randomCode } from "../runtime/codes.ts";
import { messageOf } from "../runtime/errors.ts";
import { purposeOf } from "./credentials.ts";
import { OAuth, type Provider } from "./oauth.ts";
import { oauthUrl } from "./questions.ts";
import { OPEN, selectRequests } from "./records.ts";
import { maySignIn, signIn } from "./signing-in.ts";

/** Whose sign-in a link is for, and where. */
export interface Invitation {
  account: Account;
  server: McpConfig;
}

/** A browser that has been sent to the provider. */
interface Flow {
  ticket: string;
  browser: string;
  purpose: string;
  provider: Provider;
  callback: string;
  codeVerifier: string;
}

export type FlowEnding = "done" | "stale" | "declined" | "failed";

const STATE_LENGTH = 32;

/** OAuth sign-ins between the link in a chat and the provider's answer. After a restart the link is opened again. */
export class BrowserFlows {
  /** By state. Each link has at most one. */
  readonly #flows = new Map<string, Flow>();
  /** Turnpike's registration with each server's provider, and what it was made for. */
  readonly #clients = new Map<string, { made: string; client: Provider["client"] }>();

  constructor(private readonly gateway: Gateway) {}

  /** A link is good for as long as its request waits. */
  invitationOf(ticket: string): Invitation | undefined {
    const { store, clock, config } = this.gateway;
    const waiting = `${OPEN} AND state = 'pending' AND expires_at > ? AND ticket = ?`;
    const [request] = selectRequests(store, waiting, clock.now(), ticket);
    const server = config().mcp.get(request?.server ?? "");
    const account = accountById(store, request?.subject ?? 0);
    return account && server?.sign_in === "oauth" && maySignIn(server, account) ? { account, server } : undefined;
  }

  /** Where to send the browser, which is known by a secret of its own. */
  async begin(ticket: string, browser: string): Promise<URL | FlowEnding> {
    const { clock, config } = this.gateway;
    const server = this.invitationOf(ticket)?.server;
    if (!server) return "stale";
    const callback = oauthUrl(config(), "callback");
    const state = randomCode(STATE_LENGTH);
    try {
      const oauth = new OAuth(clock, server);
      const provider = await oauth.discover();
      if (!server.client_id) provider.client = await this.#clientFor(server, oauth, provider, callback);
      const { authorizationUrl, codeVerifier } = await oauth.begin(provider, callback, state);
      for (const [earlier, flow] of this.#flows)
        if (flow.ticket === ticket || !this.invitationOf(flow.ticket)) this.#flows.delete(earlier);
      this.#flows.set(state, { ticket, browser, purpose: purposeOf(server), provider, callback, codeVerifier });
      return authorizationUrl;
    } catch (error) {
      return this.#fail(server, messageOf(error));
    }
  }

  /** Takes the provider's answer. Only the browser that was shown whose sign-in it is can bring it, and only once. */
  async finish(answer: URLSearchParams, browser: string): Promise<FlowEnding> {
    const { clock, credentials } = this.gateway;
    const state = answer.get("state") ?? "";
    const flow = this.#flows.get(state);
    this.#flows.delete(state);
    const invitation = flow && sameSecret(browser, flow.browser) && this.invitationOf(flow.ticket);
    if (!invitation || purposeOf(invitation.server) !== flow.purpose) return "stale";
    const { server } = invitation;
    const refusal = answer.get("error");
    if (refusal === "access_denied") return "declined";
    if (refusal !== null) {
      const cause = /^\w{1,40}$/.test(refusal) ? refusal : "an error";
      return this.#fail(server, `the provider of the MCP server ${server.name} answered a sign-in with ${cause}`);
    }
    try {
      const tokens = await new OAuth(clock, server).exchange(flow.provider, flow.callback, flow.codeVerifier, answer);
      if ((await (await credentials.servers()).verify(server, tokens.access)) === "rejected")
        return this.#fail(server, `the MCP server ${server.name} refuses the tokens of its own provider`);
      // It may have been denied meanwhile.
      if (!this.invitationOf(flow.ticket)) return "stale";
      await this.#keep(invitation.account, await signIn(this.gateway, invitation.account.id, server, tokens));
      return "done";
    } catch (error) {
      return this.#fail(server, messageOf(error));
    }
  }

  #keep(account: Account, { replies, write }: Awaited<ReturnType<typeof signIn>>): Promise<void> {
    const { store, channels, outbox } = this.gateway;
    const keep = (): void => {
      const channel = accountById(store, account.id) && channels.live(account.channel);
      const address = channel && privateAddress(this.gateway, channel, account.sender);
      if (address) outbox.post(address, replies);
      write();
    };
    return store.insist(() => store.commit(keep));
  }

  async #clientFor(server: McpConfig, oauth: OAuth, provider: Provider, callback: string): Promise<Provider["client"]> {
    const made = JSON.stringify([provider.metadata.issuer, provider.scope, callback]);
    const known = this.#clients.get(server.name);
    if (known?.made === made) return known.client;
    const client = await oauth.register(provider, callback);
    this.#clients.set(server.name, { made, client });
    return client;
  }

  /** The provider may have forgotten the registration, so the next try makes another. */
  #fail({ name }: McpConfig, cause: string): FlowEnding {
    this.#clients.delete(name);
    this.gateway.log.warn(cause);
    return "failed";
  }
}
