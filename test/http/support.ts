// The web API of a world, as a browser uses it.
import { controlRoutes } from "../../src/http/control.ts";
import { startWorld } from "../support/world.ts";

/** So that nothing ever looks at this machine's usual ports. */
export const NO_SERVERS = { web: { model_servers: [] } };

export const codeOf = (link) => new URL(link).hash.replace("#code=", "");

/** Adds a browser to a world. It is not yet signed in. */
export function withBrowser(world) {
  const browser = Object.assign(world, {
    cookie: undefined,
    /** The headers and body of every answer so far. */
    seen: [],

    /** A path with no leading slash is one of the API. A body that is not text is sent as JSON. */
    open(method, path, body?, { headers = {}, signal } = {}) {
      return fetch(new URL(path, new URL("/api/v1/", world.app.url)), {
        method,
        signal,
        proxy: false,
        body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
        headers: {
          ...(browser.cookie && { cookie: browser.cookie }),
          ...(body !== undefined && { "content-type": "application/json" }),
          ...headers,
        },
      });
    },

    async call(method, path, body?, headers = {}) {
      const response = await browser.open(method, path, body, { headers });
      const text = await response.text();
      browser.seen.push(JSON.stringify([...response.headers]), text);
      const isJson = response.headers.get("content-type")?.includes("json") && text;
      return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
    },

    async get(path) {
      const { status, body } = await browser.call("GET", path);
      if (status !== 200) throw new Error(`GET ${path} gave ${status}: ${JSON.stringify(body)}`);
      return body;
    },

    /** What `turnpike login` asks. */
    invite: (request = {}) =>
      controlRoutes(world.app, world.app.url).request("/sign-in-link", {
        method: "POST",
        body: JSON.stringify(request),
      }),
    newCode: async () => codeOf((await (await browser.invite()).json()).link),

    async signIn(headers = {}) {
      const answer = await browser.call("POST", "sign-in", { code: await browser.newCode() }, headers);
      browser.cookie = answer.headers.get("set-cookie").split(";")[0];
      return answer;
    },

    entry: async (group, name) => (await browser.get("config")).entries[group].find((entry) => entry.name === name),

    /** Changes the entry as it is now, or creates it. */
    async save(group, name, change) {
      const revision = (await browser.entry(group, name))?.revision ?? null;
      return browser.call("PUT", `config/${group}/${encodeURIComponent(name)}`, { revision, ...change });
    },

    async remove(group, name) {
      const { revision } = await browser.entry(group, name);
      return browser.call("DELETE", `config/${group}/${encodeURIComponent(name)}?revision=${revision}`);
    },
  });
  return browser;
}

export async function webWorld({ signedIn = true, config = {}, ...options } = {}) {
  const web = { ...NO_SERVERS.web, ...config.web };
  const world = withBrowser(await startWorld({ ...options, config: { ...config, web } }));
  if (signedIn) await world.signIn();
  return world;
}
