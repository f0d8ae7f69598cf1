/**
 * An OAuth 2.1 authorization server as MCP asks for one: metadata, open registration, PKCE, a resource, codes that work
 * once and refresh tokens that rotate. Whoever opens `/authorize` says who they are with `user`, or declines without it.
 */
export function oauthSimulator({ now, lifeSeconds = 3600 }) {
  const codes = new Map();
  const secret = (kind) => `${kind}-${crypto.randomUUID()}`;
  const refuse = (error) => Response.json({ error }, { status: 400 });

  function authorize(query) {
    const client = simulator.clients.get(query.client_id);
    if (!client?.redirect_uris.includes(query.redirect_uri)) return refuse("invalid_client");
    if (query.code_challenge_method !== "S256" || !query.resource) return refuse("invalid_request");
    const code = secret("code");
    codes.set(code, query);
    const answer = query.user ? { code } : { error: "access_denied" };
    const search = new URLSearchParams({ ...answer, state: query.state, iss: simulator.url });
    return Response.redirect(`${query.redirect_uri}?${search}`);
  }

  function issue(form, authorization) {
    simulator.grants.push(form.grant_type);
    if (simulator.down) return new Response("", { status: 503 });
    const [id, password] = authorization ? atob(authorization.slice(6)).split(":") : [form.client_id];
    if (!simulator.clients.has(id) || simulator.clients.get(id).client_secret !== password)
      return refuse("invalid_client");
    const [store, key] = form.code ? [codes, form.code] : [simulator.refreshTokens, form.refresh_token];
    const grant = store.get(key);
    store.delete(key);
    if (grant?.client_id !== id || grant.resource !== form.resource) return refuse("invalid_grant");
    const proven = Bun.SHA256.hash(form.code_verifier ?? "", "base64url") === grant.code_challenge;
    if (form.code && !(proven && form.redirect_uri === grant.redirect_uri)) return refuse("invalid_grant");
    const tokens = { access_token: secret("access"), refresh_token: secret("refresh") };
    simulator.accessTokens.set(tokens.access_token, { user: grant.user, expiresAt: now() + lifeSeconds * 1000 });
    simulator.refreshTokens.set(tokens.refresh_token, grant);
    return Response.json({ ...tokens, token_type: "Bearer", expires_in: lifeSeconds });
  }

  const http = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    routes: {
      "/.well-known/oauth-authorization-server": () => Response.json(simulator.metadata),
      "/register": async (request) => {
        const client = { ...(await request.json()), client_id: secret("client") };
        simulator.clients.set(client.client_id, client);
        return Response.json(client, { status: 201 });
      },
      "/authorize": ({ url }) => authorize(Object.fromEntries(new URL(url).searchParams)),
      "/token": async (request) =>
        issue(Object.fromEntries(new URLSearchParams(await request.text())), request.headers.get("authorization")),
    },
    fetch: () => new Response("", { status: 404 }),
  });

  const url = http.url.origin;
  const simulator = {
    url,
    metadata: {
      issuer: url,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      registration_endpoint: `${url}/register`,
      response_types_supported: ["code"],
      code_challenge_methods_supported: ["S256"],
      token_endpoint_auth_methods_supported: ["none", "client_secret_basic"],
      authorization_response_iss_parameter_supported: true,
    },
    clients: new Map(),
    /** Clear these to revoke them. */
    accessTokens: new Map(),
    refreshTokens: new Map(),
    /** The type of each request for tokens. */
    grants: [],
    /** The token endpoint answers 503. */
    down: false,
    userOf(token) {
      const known = simulator.accessTokens.get(token);
      return known && known.expiresAt > now() ? known.user : undefined;
    },
    stop: () => void http.stop(true),
  };
  return simulator;
}
