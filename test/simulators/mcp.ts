import { createMcpHandler, Server } from "@modelcontextprotocol/server";

/**
 * An MCP server on Streamable HTTP, built on the official package. A tool is a function of its input that gives text
 * or a whole result, or `{ run, description, inputSchema }`. One that throws gives a result with `isError`.
 * With `userOf`, each request needs a token that it knows, and a tool is also given that token's user. `provider` is
 * the address of the authorization server that issues them.
 */
export function mcpSimulator({ tools, token, pageSize = 100, userOf, provider }) {
  const calls = [];
  const serverFor = (user) => {
    const server = new Server({ name: "simulator", version: "1.0.0" }, { capabilities: { tools: {} } });
    server.setRequestHandler("tools/list", ({ params }) => {
      const all = Object.entries(tools).map(([name, { description, inputSchema }]) => ({
        name,
        description: description ?? `Does ${name}.`,
        inputSchema: inputSchema ?? { type: "object" },
      }));
      const start = Number(params?.cursor ?? 0);
      const end = start + pageSize;
      return { tools: all.slice(start, end), ...(end < all.length && { nextCursor: String(end) }) };
    });
    server.setRequestHandler("tools/call", async ({ params: { name, arguments: input = {} } }) => {
      calls.push({ name, input, ...(user && { user }) });
      try {
        if (!Object.hasOwn(tools, name)) throw new Error(`Tool ${name} not found`);
        const result = await (tools[name].run ?? tools[name])(input, user);
        return typeof result === "string" ? { content: [{ type: "text", text: result }] } : result;
      } catch (error) {
        return { content: [{ type: "text", text: error.message }], isError: true };
      }
    });
    return server;
  };
  const handlers = new Map();

  const sessions = new Set();
  async function respond(request) {
    const { origin, pathname } = new URL(request.url);
    if (provider && pathname === "/about")
      return Response.json({
        resource: `${origin}/mcp`,
        authorization_servers: [provider],
        scopes_supported: ["read"],
      });
    if (pathname !== "/mcp") return new Response("", { status: 404 });
    const user = userOf?.(request.headers.get("authorization")?.replace(/^Bearer /, ""));
    if (userOf && !user) {
      const challenge = provider ? `Bearer resource_metadata="${origin}/about"` : "Bearer";
      return new Response("", { status: 401, headers: { "www-authenticate": challenge } });
    }
    if (token && request.headers.get("authorization") !== `Bearer ${token}`) return new Response("", { status: 401 });
    const session = request.headers.get("mcp-session-id");
    if (session && !sessions.has(session)) return new Response("Session not found", { status: 404 });
    if (request.method === "DELETE") return new Response(null, { status: sessions.delete(session) ? 200 : 400 });
    const handler = handlers.getOrInsertComputed(user, () => createMcpHandler(() => serverFor(user)));
    const response = await handler.fetch(request);
    if (session) return response;
    const opened = crypto.randomUUID();
    sessions.add(opened);
    return new Response(response.body, {
      status: response.status,
      headers: [...response.headers, ["mcp-session-id", opened]],
    });
  }
  const http = Bun.serve({ hostname: "127.0.0.1", port: 0, idleTimeout: 0, fetch: respond });

  return {
    url: `http://127.0.0.1:${http.port}/mcp`,
    /** `{ name, input }` of each call that reached a tool. */
    calls,
    /** Clear it to have the server forget its clients. */
    sessions,
    stop: () => void http.stop(true),
  };
}
