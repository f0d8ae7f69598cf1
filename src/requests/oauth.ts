import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  registerClient,
  startAuthorization,
} from "@modelcontextprotocol/client";
import type { McpConfig } from "../config/config.ts";
import type { Clock } from "../contract/index.ts";
import { isLocal } from "../runtime/addresses.ts";
import { SECOND } from "../runtime/clock.ts";
import { codeOf, messageOf, OperatorError } from "../runtime/errors.ts";
import { abortable, deadlineIn } from "../runtime/signals.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { boundedFetch } from "../tools/mcp/http.ts";

/** The authorization server that an MCP server names, and what to ask of it. */
export interface Provider {
  url: string;
  metadata: AuthorizationServerMetadata;
  resource?: string;
  scope?: string;
  /** What Turnpike has registered as. A client from the config is read from there each time. */
  client?: OAuthClientInformationMixed;
}

/** All that is sealed of a credential. A personal token has only `access`. */
export interface Tokens {
  access: string;
  expiresAt?: number;
  refresh?: string;
  provider?: Provider;
}

const GRANTS = ["authorization_code", "refresh_token"];
const FINAL_REFUSALS = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope"];

/** MCP's OAuth flow for one server, a step at a time. It keeps nothing, and throws words for the operator. */
export class OAuth {
  constructor(
    private readonly clock: Clock,
    private readonly server: McpConfig,
  ) {}

  /** What the server answers to someone who has not signed in. */
  knock(): Promise<Response> {
    const { url = "", headers } = this.server;
    return this.#step("reaching it", async (fetchFn) => {
      const response = await fetchFn(url, {
        method: "POST",
        redirect: "manual",
        headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
        body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
      });
      await response.body?.cancel();
      return response;
    });
  }

  async discover(): Promise<Provider> {
    const { url = "", scope, client_id } = this.server;
    const challenge = extractWWWAuthenticateParams(await this.knock());
    return this.#step("finding its authorization server", async (fetchFn) => {
      const found = await discoverOAuthServerInfo(url, { resourceMetadataUrl: challenge.resourceMetadataUrl, fetchFn });
      const { authorizationServerMetadata: metadata, resourceMetadata } = found;
      const resource = resourceMetadata?.resource;
      if (!metadata)
        throw new OperatorError('it publishes no OAuth metadata. If it takes tokens, set sign_in = "token"');
      // Or it could have people's tokens for another server sent to itself.
      if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource }))
        throw new OperatorError("its metadata describes another server");
      if (!metadata.code_challenge_methods_supported?.includes("S256"))
        throw new OperatorError("it does not offer PKCE");
      if (!client_id && !metadata.registration_endpoint)
        throw new OperatorError("it lets no client register itself. Register Turnpike there, and set client_id");
      this.#check(metadata.authorization_endpoint);
      const needed = challenge.scope ?? resourceMetadata?.scopes_supported?.join(" ");
      // Some give a refresh token only when asked for this.
      const offline = needed && metadata.scopes_supported?.includes("offline_access") ? ["offline_access"] : [];
      const scopes = new Set([...(needed?.split(" ") ?? []), ...offline]);
      return { url: found.authorizationServerUrl, metadata, resource, scope: scope ?? [...scopes].join(" ") };
    });
  }

  register({ url, metadata, scope }: Provider, callback: string): Promise<OAuthClientInformationMixed> {
    const clientMetadata = {
      client_name: "Turnpike",
      redirect_uris: [callback],
      grant_types: GRANTS,
      response_types: ["code"],
      token_endpoint_auth_method: metadata.token_endpoint_auth_methods_supported?.includes("none") ? "none" : undefined,
    };
    return this.#step("registering", (fetchFn) =>
      registerClient(url, { metadata, clientMetadata, scope: scope || undefined, fetchFn }),
    );
  }

  begin(provider: Provider, callback: string, state: string): Promise<{ authorizationUrl: URL; codeVerifier: string }> {
    const { url, scope } = provider;
    return startAuthorization(url, { ...this.#optionsFor(provider), redirectUrl: callback, scope, state });
  }

  exchange(provider: Provider, callback: string, codeVerifier: string, answer: URLSearchParams): Promise<Tokens> {
    const proof = { authorizationCode: answer.get("code") ?? "", iss: answer.get("iss") ?? undefined, codeVerifier };
    return this.#step("exchanging the code", async (fetchFn) => {
      const options = { ...this.#optionsFor(provider), ...proof, redirectUri: callback, fetchFn };
      return this.#tokensOf(await exchangeAuthorization(provider.url, options), provider);
    });
  }

  /** Undefined if the person has to sign in again. Any other fault is thrown, and may pass. */
  refresh(provider: Provider, refreshToken: string): Promise<Tokens | undefined> {
    return this.#step("refreshing a token", async (fetchFn) => {
      try {
        const options = { ...this.#optionsFor(provider), refreshToken, fetchFn };
        return this.#tokensOf(await refreshAuthorization(provider.url, options), provider);
      } catch (error) {
        if (error instanceof OAuthError && FINAL_REFUSALS.includes(error.code)) return undefined;
        throw error;
      }
    });
  }

  #optionsFor({ metadata, resource, client }: Provider): Pick<Provider, "metadata" | "resource"> & {
    clientInformation: OAuthClientInformationMixed;
  } {
    const { client_id = "", client_secret } = this.server;
    return { metadata, resource, clientInformation: client ?? { client_id, client_secret } };
  }

  #tokensOf({ access_token, refresh_token, expires_in }: OAuthTokens, provider: Provider): Tokens {
    const expiresAt = expires_in ? this.clock.now() + expires_in * SECOND : undefined;
    return { access: access_token, expiresAt, refresh: refresh_token, provider };
  }

  /** The server chooses these addresses, so one on the internet must not point into this machine's network. */
  #check(address: string | URL): void {
    const [url, own] = [new URL(address), new URL(this.server.url ?? "")];
    if (isLocal(url) ? isLocal(own) && /^https?:$/.test(url.protocol) : url.protocol === "https:") return;
    throw new OperatorError(`it names ${url.protocol}//${url.host}, which is not a public https:// address`);
  }

  async #step<T>(doing: string, work: (fetchFn: FetchLike) => Promise<T>): Promise<T> {
    const { name, start_seconds } = this.server;
    const late = (): Error => new OperatorError(`there was no answer within ${start_seconds} s`);
    const { signal, cancel } = deadlineIn(this.clock, start_seconds * SECOND, undefined, late);
    const fetchFn: FetchLike = async (url, init) => {
      this.#check(url);
      return boundedFetch(url, { ...init, signal });
    };
    try {
      return await abortable(work(fetchFn), signal);
    } catch (error) {
      throw new OperatorError(`signing in to the MCP server ${name} failed at ${doing}: ${causeOf(error)}`);
    } finally {
      cancel();
    }
  }
}

/** What a token endpoint writes may repeat a token, and a network error may hold the address, so only codes are given. */
function causeOf(error: unknown): string {
  if (error instanceof OperatorError) return messageOf(error);
  return shorten(oneLine(error instanceof OAuthError ? error.code : codeOf(error) || (error as Error).name), 60);
}
