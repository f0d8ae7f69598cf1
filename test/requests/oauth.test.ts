import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { diagnose } from "../../src/reports/doctor.ts";
import { HOUR } from "../../src/runtime/clock.ts";
import { use } from "../tools/support.ts";
import { accountOf, ann, inOps, notesWorld, READ, teo } from "./support.ts";

const say = en.approval.signIn;
const PUBLIC = "https://bot.test";
const CONFIG = { server: { public_url: PUBLIC } };
const linkIn = (text) => /https:\S+/.exec(text)[0];

/** A browser, and the reverse proxy through which its requests for the public host reach Turnpike on loopback. */
function browser(world) {
  let cookie = "";
  const open = async (address, method = "GET") => {
    const { pathname, search } = new URL(address);
    const headers = { cookie, host: new URL(PUBLIC).host };
    const response = await fetch(new URL(pathname + search, world.app.url), { method, headers, redirect: "manual" });
    cookie = response.headers.get("set-cookie")?.split(";")[0] ?? cookie;
    return response;
  };
  /** Goes as far as the address to which the provider sends it back. */
  const authorize = async (link, user) => {
    await open(link);
    const { pathname, search } = new URL((await open(link, "POST")).headers.get("location"));
    const answer = await fetch(`${world.provider.url}${pathname}${search}&user=${user}`, { redirect: "manual" });
    return answer.headers.get("location");
  };
  const read = async (...request) => (await open(...request)).text();
  return { open, read, authorize, signIn: async (link, user) => read(await authorize(link, user)) };
}

test("a link given in private signs in once, on the public host, and the answer comes in private", async () => {
  const world = await notesWorld({ sign_in: "oauth" }, CONFIG);
  const [own, other] = [browser(world), browser(world)];
  expect(await world.hear(READ, inOps("teo"))).toEqual([say.askedInPrivate("notes")]);
  const link = linkIn(world.platform.texts("teo")[0]);
  expect(await own.read(link)).toContain(say.page.confirm("notes", "teo", "chat"));
  expect((await own.open(`${PUBLIC}/healthz`)).status).toBe(404);

  // None of these uses the link up.
  expect(await other.read(link, "POST")).toContain(say.page.stale);
  expect(await other.read(`${link}X`)).toContain(say.page.stale);
  expect(await own.signIn(link, "")).toContain(say.page.declined);
  const spent = await own.authorize(link, "teo");
  expect(await other.read(spent)).toContain(say.page.stale);
  expect(await own.read(spent)).toContain(say.page.stale);
  expect(await own.read((await own.authorize(link, "teo")).replace(/iss=.*/, "iss=other"))).toContain(say.page.failed);
  expect(world.provider.grants).toEqual([]);

  // Nor does the link reach a model, or anyone who is not its subject.
  await world.hear("and this?", {
    ...teo,
    quote: { id: world.platform.sent.find(({ chat }) => chat === "teo").id, parts: [] },
  });
  await world.hear(use("command", { name: "auth list" }), teo);
  await world.hear(use("command", { name: "auth login", input: { server: "notes" } }), teo);
  const others = [await world.hear("/auth list"), await world.hear("/auth list", inOps("teo"))];
  expect(JSON.stringify([others, world.model.requests])).not.toContain(link);
  expect(linkIn((await world.hear("/auth list", teo))[0])).toBe(link);

  await world.crash();
  const callback = await own.authorize(link, "teo");
  expect(await own.read(callback)).toContain(say.page.done);
  await world.quiet();
  expect(world.platform.texts("teo").slice(-2)).toEqual([say.done("notes"), "got: the diary of teo"]);
  for (const used of [callback, link]) expect((await own.open(used)).status).toBe(410);
  expect([world.users(), world.provider.grants]).toEqual([["teo"], ["authorization_code"]]);
  const { accessTokens, refreshTokens } = world.provider;
  for (const token of [...accessTokens.keys(), ...refreshTokens.keys()])
    expect(world.everything()).not.toContain(token);
  expect((await world.hear(READ, ann))[0]).toContain(say.needed("notes"));
});

test("tokens are refreshed once when they expire or are refused, outlast an outage, and lapse when revoked", async () => {
  const world = await notesWorld({ sign_in: "oauth", client_id: "turnpike", client_secret: "client-s3cret" }, CONFIG);
  const { provider } = world;
  provider.clients.set("turnpike", { client_secret: "client-s3cret", redirect_uris: [`${PUBLIC}/oauth/callback`] });
  expect(await world.hear("/auth login notes", inOps("teo"))).toEqual([en.privateOnly]);
  expect(await world.hear("/auth token notes abc", teo)).toEqual([say.takesNoToken("notes")]);
  await browser(world).signIn(linkIn((await world.hear("/auth login notes", teo))[0]), "teo");
  await world.quiet();
  const read = async (thread) => (await world.hear(READ, { ...teo, thread })).at(-1);

  await world.clock.advance(HOUR);
  await Promise.all([read("a"), read("b")]);
  provider.accessTokens.clear();
  await read();
  expect([world.users().length, provider.grants.length, provider.clients.size]).toEqual([3, 3, 1]);

  provider.accessTokens.clear();
  provider.down = true;
  expect(await read()).toContain("not available");
  provider.down = false;
  await world.crash();
  expect(await read()).toBe("got: the diary of teo");

  for (const tokens of [provider.accessTokens, provider.refreshTokens]) tokens.clear();
  const question = await read();
  expect(world.app.credentials.countOf(accountOf(world, "teo"))).toBe(0);
  await world.hear(/\/auth deny \w+/.exec(question)[0], teo);
  expect((await browser(world).open(linkIn(question))).status).toBe(410);
});

test("doctor checks the provider with nobody's credential, and names what it lacks", async () => {
  const world = await notesWorld({ sign_in: "oauth" });
  const { provider } = world;
  const sound = provider.metadata;
  const findings = async (change) => {
    provider.metadata = { ...sound, ...change };
    const found = await diagnose(world.app, new AbortController().signal, "mcp.notes");
    return found.map(({ status, message }) => `${status}: ${message}`).join("\n");
  };
  expect(await findings({})).toMatch(/^ok: .*\nwarning: its sign-in links/);
  expect(await findings({ code_challenge_methods_supported: undefined })).toMatch(/^fail: .*PKCE/);
  expect(await findings({ registration_endpoint: undefined })).toMatch(/^fail: .*client_id/);
  expect(await findings({ authorization_endpoint: "http://login.test/authorize" })).toMatch(/^fail: .*https/);
});
