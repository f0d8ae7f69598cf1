import { describe, expect, test } from "bun:test";
import { SignJWT, UnsecuredJWT } from "jose";
import { FROM_SOURCE, startTurnpike } from "../../scripts/support/turnpike.ts";
import { routes } from "../../src/http/routes.ts";
import { webRoutes } from "../../src/http/web.ts";
import { DAY, MINUTE } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { codeOf, NO_SERVERS, webWorld } from "./support.ts";

const statusOf = async (world, headers = {}, path = "overview") =>
  (await world.call("GET", path, undefined, headers)).status;
const redeem = async (world, code) => (await world.call("POST", "sign-in", { code })).status;

/** A request whose peer is `address`. No packet leaves this process. */
function from(world, address, host) {
  const server = { port: Number(world.app.url.port), requestIP: () => ({ address }), timeout() {} };
  return routes(world.app).fetch(new Request(`http://${host}/api/v1/overview`, { headers: { host } }), server);
}

describe("the link", () => {
  test("works once, even for two browsers at the same moment", async () => {
    const world = await webWorld({ signedIn: false });
    const code = await world.newCode();
    expect((await Promise.all([redeem(world, code), redeem(world, code)])).sort()).toEqual([200, 401]);
    expect(await redeem(world, code)).toBe(401);
  });

  test("expires, and so does the sign-in", async () => {
    const world = await webWorld({ config: { web: { sign_in_days: 1 } } });
    const code = await world.newCode();
    await world.clock.advance(15 * MINUTE);
    expect([await redeem(world, code), await statusOf(world)]).toEqual([401, 200]);
    await world.clock.advance(DAY - 15 * MINUTE);
    expect(await statusOf(world)).toBe(401);
  });

  test("a restart ends open links, and keeps sign-ins", async () => {
    const world = await webWorld();
    const code = await world.newCode();
    await world.crash();
    // The cookie is named after the port, which is a new one here.
    world.cookie = world.cookie.replace(/\d+/, world.app.url.port);
    expect([await redeem(world, code), await statusOf(world)]).toEqual([401, 200]);
  });

  test("guesses are slowed to ten a minute, and use up no link", async () => {
    const world = await webWorld({ signedIn: false });
    const code = await world.newCode();
    const answers = [];
    for (let guess = 0; guess < 10; guess++) answers.push(await redeem(world, "A".repeat(26 * (guess % 2))));
    expect([...answers, await redeem(world, code)]).toEqual([...Array(10).fill(401), 429]);
    await world.clock.advance(MINUTE);
    expect(await redeem(world, code)).toBe(200);
  });

  test("the first start prints one, and `turnpike login --revoke` signs out and gives another", async () => {
    await using turnpike = startTurnpike({ executable: FROM_SOURCE, config: NO_SERVERS });
    const url = await turnpike.ready;
    const signIn = async (link) => {
      const body = JSON.stringify({ code: codeOf(link) });
      const headers = { "content-type": "application/json" };
      const answer = await fetch(`${url}/api/v1/sign-in`, { method: "POST", body, headers, proxy: false });
      const cookie = answer.headers.get("set-cookie").split(";")[0];
      return async () => (await fetch(`${url}/api/v1/overview`, { headers: { cookie }, proxy: false })).status;
    };
    const linkIn = (text) => /http\S+#code=\w+/.exec(text)?.[0];
    const first = await signIn(
      await until(() => linkIn(JSON.stringify(turnpike.logs.map(({ message }) => ` ${message}`)))),
    );
    expect(await first()).toBe(200);
    const { stdout } = await turnpike.cli("login", "--revoke");
    expect(stdout).toMatch(/^Browsers signed out: 1\.\n.*\n.*ssh -N -L/);
    expect([await first(), await (await signIn(linkIn(stdout)))()]).toEqual([401, 200]);
  }, 30_000);
});

describe("the cookie", () => {
  test("is hidden from scripts and other sites, and is Secure behind HTTPS", async () => {
    const world = await webWorld({ signedIn: false });
    const flags = async (headers) =>
      (await world.signIn(headers)).headers.get("set-cookie").split("; ").slice(1).sort();
    expect(await flags({})).toEqual(["HttpOnly", "Max-Age=2592000", "Path=/", "SameSite=Strict"]);
    expect(await flags({ "x-forwarded-proto": "https" })).toContain("Secure");
  });

  test("a token that Turnpike did not sign opens nothing, though it names a real sign-in", async () => {
    const world = await webWorld();
    const [name, token] = world.cookie.split("=");
    const claims = { jti: world.app.signIns.list()[0].id, exp: 2 ** 33 };
    const [header, , signature] = token.split(".");
    for (const forged of [
      await new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(new Uint8Array(32)),
      new UnsecuredJWT(claims).encode(),
      [header, Buffer.from(JSON.stringify(claims)).toString("base64url"), signature].join("."),
      claims.jti,
      "%",
    ])
      expect(await statusOf(world, { cookie: `${name}=${forged}` })).toBe(401);
  });

  test("one browser is revoked alone, and all with their open links together", async () => {
    const world = await webWorld();
    const older = { cookie: world.cookie };
    await world.signIn();
    const { signIns } = await world.get("sign-ins");
    await world.call("DELETE", `sign-ins/${signIns.find(({ current }) => !current).id}`);
    expect([await statusOf(world, older), await statusOf(world)]).toEqual([401, 200]);
    const code = await world.newCode();
    await world.invite({ revoke: true });
    expect([await statusOf(world), await redeem(world, code)]).toEqual([401, 401]);
  });
});

describe("A3: who is served", () => {
  test("every route refuses a request with no sign-in, from loopback too, but for these few", async () => {
    const world = await webWorld();
    const [text, before] = [world.configText(), world.app.signIns.list()];
    world.cookie = undefined;
    const all = [...routes(world.app).routes, ...webRoutes(world.app).routes];
    const names = new Set(
      all.flatMap(({ method, path }) =>
        (method === "ALL" ? ["GET", "POST"] : [method]).map((verb) => `${verb} ${path.replace("*", ":other")}`),
      ),
    );
    expect(names.size).toBeGreaterThan(30);
    const open = [];
    for (const name of names) {
      const [method, path] = name.split(" ");
      const filled = path.replace(":group", "agents").replace(":id", "1").replace(/:\w+/g, "assistant");
      const { status, headers } = await world.call(method, filled, method === "GET" ? undefined : {});
      expect(headers.get("content-security-policy")).toContain("default-src 'none'");
      // A wildcard is middleware, behind which there may be nothing.
      const isWildcard = path.endsWith(":other") || !all.some((route) => `${route.method} ${route.path}` === name);
      if (status !== 401 && !(isWildcard && status === 404)) open.push(name);
    }
    expect(open.sort()).toEqual([
      "GET /",
      "GET /assets/:name",
      "GET /healthz",
      "GET /oauth/callback",
      "GET /oauth/start",
      "POST /api/v1/sign-in",
      "POST /channels/:type/:channel/webhook",
      "POST /oauth/start",
    ]);
    expect([world.configText(), world.app.signIns.list(), world.trace()]).toEqual([text, before, []]);
  }, 30_000);

  test("another site's page can neither act nor read, even with the cookie", async () => {
    const world = await webWorld();
    for (const headers of [
      { "sec-fetch-site": "cross-site" },
      { "sec-fetch-site": "same-site" },
      { origin: "http://elsewhere.test" },
      { origin: "http://127.0.0.1:1" },
      { origin: "null" },
    ]) {
      expect(await statusOf(world, headers)).toBe(403);
      expect((await world.call("POST", "chat/assistant", { text: "hi" }, headers)).status).toBe(403);
      expect((await world.call("POST", "sign-in", { code: await world.newCode() }, headers)).status).toBe(403);
    }
    expect(world.trace()).toEqual([]);
    expect(await statusOf(world, { origin: world.app.url.origin })).toBe(200);
    expect(await statusOf(world, { origin: "https://ui.test", "x-forwarded-host": "ui.test" })).toBe(200);
  });

  test("a name that was made to lead here gets nothing, unless it is listed", async () => {
    const world = await webWorld({ config: { web: { hosts: ["UI.test"] } } });
    for (const path of ["/", "overview", "/metrics"])
      expect(await statusOf(world, { host: "evil.test" }, path)).toBe(421);
    for (const host of ["ui.test:8787", "localhost", "[::1]:8787"]) expect(await statusOf(world, { host })).toBe(200);
  });

  test("the public host serves no UI, until public_paths says so", async () => {
    const world = await webWorld({ config: { server: { public_url: "https://bot.test" } } });
    for (const headers of [{ host: "bot.test" }, { "x-forwarded-host": "bot.test" }, { forwarded: "host=bot.test" }])
      for (const path of ["/", "overview", "/metrics"]) expect(await statusOf(world, headers, path)).toBe(404);
    await world.configure({ server: { public_paths: ["/*"] } });
    expect(await statusOf(world, { host: "bot.test" })).toBe(200);
    expect(await statusOf(world, { host: "bot.test", cookie: "" })).toBe(401);
  });

  test('auth = "none" serves this machine, and nothing that is remote, proxied or from another site', async () => {
    const world = await webWorld({
      signedIn: false,
      config: { server: { auth: "none" }, web: { hosts: ["ui.test"] } },
    });
    expect(await statusOf(world)).toBe(200);
    expect((await (await world.invite()).json()).link).toBe(world.app.url.href);
    for (const headers of [
      { "x-forwarded-for": "127.0.0.1" },
      { forwarded: "for=192.0.2.7" },
      { "x-real-ip": "192.0.2.7" },
      { via: "1.1 caddy" },
      { host: "ui.test" },
    ])
      for (const path of ["overview", "/metrics"]) expect(await statusOf(world, headers, path)).toBe(403);
    expect(await statusOf(world, { origin: "http://elsewhere.test" })).toBe(403);
    expect((await from(world, "192.0.2.7", "localhost")).status).toBe(403);
    expect((await from(world, "::1", "localhost")).status).toBe(200);
  });

  test("the UI is switched off and on with no restart, and browsers can be signed out meanwhile", async () => {
    const world = await webWorld();
    await world.configure({ web: { enabled: false } });
    const statuses = () =>
      Promise.all(["/", "overview", "/metrics", "/healthz"].map((path) => statusOf(world, {}, path)));
    expect(await statuses()).toEqual([404, 404, 401, 200]);
    expect(await (await world.invite()).text()).toContain("switched off");
    await world.configure({ web: { enabled: true } });
    expect(await statuses()).toEqual([200, 200, 200, 200]);
    await world.configure({ web: { enabled: false } });
    expect(await (await world.invite({ revoke: true })).json()).toEqual({ revoked: 1, lines: [] });
  }, 30_000);
});

describe("/metrics", () => {
  test("its token opens it, with the UI off too, and opens nothing else", async () => {
    const world = await webWorld({ signedIn: false, config: { metrics: { token: "scrape-me-1" } } });
    const bearer = (token) => ({ authorization: `Bearer ${token}`, host: "turnpike.internal" });
    expect(await statusOf(world, bearer("scrape-me-1"), "/metrics")).toBe(200);
    expect(await statusOf(world, { authorization: "Bearer scrape-me-2" }, "/metrics")).toBe(401);
    expect(await statusOf(world, { authorization: "Bearer scrape-me-1" })).toBe(401);
    await world.configure({ web: { enabled: false } });
    expect(await statusOf(world, bearer("scrape-me-1"), "/metrics")).toBe(200);
    await world.configure({ metrics: { token: undefined } });
    expect(await statusOf(world, bearer("undefined"), "/metrics")).toBe(401);
  });

  test("is valid Prometheus text, with each series once and under its own family", async () => {
    const world = await webWorld({ config: { channels: { 家: { type: "fake", enabled: false } } } });
    await world.ask("hi");
    const text = await world.get("/metrics");
    expect(text).toEndWith("\n");
    const series = [];
    for (const family of text.split(/^(?=# HELP)/m)) {
      const [help, type, ...samples] = family.trimEnd().split("\n");
      const [, name] = /^# HELP (turnpike_[a-z_]+) [^\\]+$/.exec(help);
      expect(type).toMatch(new RegExp(`^# TYPE ${name} (${name.endsWith("_total") ? "counter" : "gauge|summary"})$`));
      const label = '[a-z]+="[^"\\\\]*"';
      for (const sample of samples)
        expect(sample).toMatch(new RegExp(`^${name}(_sum|_count)?(\\{${label}(,${label})*\\})? \\d[\\d.e+-]*$`));
      series.push(...samples.map((sample) => sample.split(" ")[0]));
    }
    expect(new Set(series).size).toBe(series.length);
    expect(text).toContain("turnpike_turns_total 1\n");
    expect(text).toContain('turnpike_channel_state{channel="家",state="disabled"} 1\n');
  });
});
