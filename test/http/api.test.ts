import { describe, expect, onTestFinished, test } from "bun:test";
import { chmodSync } from "node:fs";
import { PlatformError, secret } from "../../src/contract/index.ts";
import { HOUR, SECOND } from "../../src/runtime/clock.ts";
import { modelSimulator } from "../simulators/model.ts";
import { until } from "../support/clock.ts";
import { fakePlatform } from "../support/fake-platform.ts";
import { begin, finish } from "../support/flows.ts";
import { webWorld } from "./support.ts";

function server(options) {
  const model = modelSimulator(options);
  onTestFinished(() => model.stop());
  return model;
}

const refusalOf = ({ status, body }) => [status, ...Object.keys(body.fields ?? {})];

describe("models", () => {
  test("servers are looked for only when asked, and only where the config says", async () => {
    const [llama, ollama, down] = [
      server({ models: ["a", "b"] }),
      server({ kind: "ollama", models: ["c"] }),
      server({}),
    ];
    await down.down();
    const model_servers = [llama, ollama, down].map(({ url }) => new URL(url).origin);
    const world = await webWorld({ config: { web: { model_servers } } });
    for (const path of ["overview", "config", "config/forms"]) await world.get(path);
    expect([llama.probes, ollama.probes]).toEqual([[], []]);
    expect((await world.call("POST", "models/find")).body.servers).toEqual([
      { base_url: model_servers[0], models: ["a", "b"] },
      { base_url: model_servers[1], models: ["c"] },
    ]);
  });

  test("a list needs the right key, and a configured key goes only to its own address", async () => {
    const [own, other] = [0, 1].map(() => server({ kind: "openai", apiKey: "the-key", models: ["big"] }));
    const world = await webWorld({ config: { models: { local: { base_url: own.url, api_key: "the-key" } } } });
    const list = (request) => world.call("POST", "models/list", request);
    expect((await list({ base_url: own.url, name: "local" })).body).toEqual({ models: ["big"] });
    expect((await list({ base_url: other.url, api_key: "the-key" })).body).toEqual({ models: ["big"] });
    expect(refusalOf(await list({ base_url: other.url, name: "local" }))).toEqual([422, "api_key"]);
    expect(refusalOf(await list({ base_url: other.url, api_key: "wrong" }))).toEqual([422, "api_key"]);
    expect(refusalOf(await list({ base_url: world.app.url.origin }))).toEqual([422, "base_url"]);
    expect(refusalOf(await list({ base_url: "file:///" }))).toEqual([400, "base_url"]);
  });

  test("a test asks that one model", async () => {
    const other = server({});
    const world = await webWorld({ config: { models: { other: { base_url: other.url } } } });
    const { findings } = (await world.call("POST", "models/local/test")).body;
    expect(findings).toMatchObject([{ subject: "models.local", status: "ok" }]);
    expect([world.model.requests.length, other.requests.length]).toEqual([1, 0]);
    expect((await world.call("POST", "models/none/test")).status).toBe(404);
  });
});

describe("logins", () => {
  async function loginWorld() {
    const { definition } = fakePlatform({ type: "qr" });
    const flow = () => {
      const steps = [
        { phase: "waiting-for-scan", qr: "https://e.test/qr", waitMs: SECOND },
        { phase: "verification-required", waitMs: 0 },
      ];
      const settings = { token: "issued-token" };
      return async ({ code }) => (code === "4711" ? { phase: "authorized", settings, account: "ann" } : steps.shift());
    };
    definition.settings = definition.settings.extend({ token: secret("The token.", { required: true }) });
    definition.logins = [{ id: "scan", description: "Scan.", load: async () => flow }];
    const world = await webWorld({ definitions: [definition] });
    const view = () => world.get("channels/home/login");
    const reach = (phase) => until(async () => (await view()).phase === phase && view());
    return Object.assign(world, { reach });
  }

  test("one scan and its code add a channel, admit who scanned, show no token and alarm no admin", async () => {
    const world = await loginWorld();
    await world.call("POST", "channels/home/login", { type: "qr" });
    expect((await world.reach("waiting-for-scan")).picture).toStartWith("data:image/svg+xml;base64,");
    const typeCode = () => world.call("POST", "channels/home/login/code", { code: " 4711 " });
    expect((await typeCode()).status).toBe(409);
    await world.clock.advance(SECOND);
    await world.reach("verification-required");
    await typeCode();
    await world.advanceUntil(() => world.app.logins.get("home").view.phase === "authorized");
    expect(await world.entry("channels", "home")).toMatchObject({
      values: { agent: "assistant", allow_users: ["ann"] },
      secrets: { token: { set: true } },
    });
    expect(world.seen.join()).not.toContain("issued-token");
    expect(world.platform.sent).toEqual([]);
  });

  test("none starts while the config is read-only, which the overview tells as it changes", async () => {
    const world = await loginWorld();
    const start = () => world.call("POST", "channels/home/login", { type: "qr" });
    await start();
    chmodSync(world.configFile, 0o400);
    expect((await world.get("overview")).readOnly).toContain("read-only");
    expect(await start()).toMatchObject({ status: 409, body: { error: expect.stringContaining("channel login") } });
    chmodSync(world.configFile, 0o600);
    expect([(await world.get("overview")).readOnly, (await start()).status]).toEqual([undefined, 200]);
  });

  test("one can be cancelled, and one that cannot start adds no channel", async () => {
    const world = await loginWorld();
    const text = world.configText();
    for (const [name, request, refusal] of [
      ["home", {}, [404]],
      ["home", { type: "fake" }, [400, "method"]],
      ["home", { type: "qr", method: "other" }, [400, "method"]],
      ["constructor", { type: "qr" }, [400, "name"]],
      ["home", { type: "qr", admin: "yes" }, [400, "admin"]],
    ])
      expect(refusalOf(await world.call("POST", `channels/${name}/login`, request))).toEqual(refusal);
    expect(world.configText()).toBe(text);
    await world.call("POST", "channels/home/login", { type: "qr" });
    expect((await world.call("DELETE", "channels/home/login")).body.phase).toBe("cancelled");
  });
});

test("what is still used is not removed, and each table that uses it is named once", async () => {
  const links = ["a", "b"].map((chat) => ({ channel: "chat", chat, agent: "poet" }));
  const agents = { assistant: { model: "local" }, poet: { model: "local", vision_model: "local" } };
  const world = await webWorld({ config: { agents, links } });
  const text = world.configText();
  for (const [group, name, users] of [
    ["agents", "poet", "the link chat / a and the link chat / b"],
    ["channels", "chat", "the link chat / a and the link chat / b"],
    ["models", "local", "[agents.assistant] and [agents.poet]"],
  ]) {
    const { status, body } = await world.remove(group, name);
    expect([status, body.error]).toEqual([400, expect.stringContaining(`it is used by ${users}. `)]);
  }
  expect(world.configText()).toBe(text);
});

test("N3: whoever was refused is traced and listed, is allowed in one step, and then gets an answer", async () => {
  const world = await webWorld();
  await world.platform.say("hi", { from: "owner", name: "<b>Owner</b>" });
  await world.platform.say("hi?", { from: "owner", name: "<b>Owner</b>" });
  await world.platform.say("hi", { from: "*" });
  await world.platform.say("hi", { chat: "family", addressee: "self" });
  const [newest] = (await world.get("activity?chat=owner")).entries;
  expect(newest).toMatchObject({ verdict: "refused", reason: "user-not-allowed", sender: "owner" });

  const { refused } = await world.get("channels/refused");
  expect(refused.toSorted((a, b) => a.count - b.count)).toMatchObject([
    { list: "allow_groups", id: "family", count: 1 },
    { list: "allow_users", id: "owner", senderName: "<b>Owner</b>", count: 2 },
  ]);
  for (const { channel, list, id } of refused) {
    const { values } = await world.entry("channels", channel);
    await world.save("channels", channel, { values: { [list]: [...values[list], id] } });
  }
  expect(await world.get("channels/refused")).toEqual({ refused: [] });
  expect(await world.ask("now?", { from: "owner" })).toBe("re: now?");
  expect(await world.ask("here?", { chat: "family", addressee: "self" })).toContain("here?");
});

describe("activity", () => {
  test("filters and pages, with no word that anyone wrote", async () => {
    const world = await webWorld();
    for (const from of ["mira", "teo", "stranger", "mira"]) {
      await world.platform.say("private words", { from });
      await world.quiet();
      await world.clock.advance(SECOND);
    }
    const senders = async (query) => (await world.get(`activity?${query}`)).entries.map(({ sender }) => sender);
    expect(await senders("")).toEqual(["mira", "stranger", "teo", "mira"]);
    expect([await senders("chat=teo"), await senders("channel=tg")]).toEqual([["teo"], []]);
    expect(await senders("troubled=true")).toEqual(["stranger"]);
    expect(await senders(`cursor=${(await world.get("activity?limit=2")).older}`)).toEqual(["teo", "mira"]);
    expect(world.seen.join()).not.toContain("private words");
    for (const [field, value] of Object.entries({ limit: 0, cursor: "1-2", troubled: "perhaps" }))
      expect(refusalOf(await world.call("GET", `activity?${field}=${value}`))).toEqual([400, field]);
  });

  const CAUSES = { held: "hold", uncertain: "unknown", failed: "fatal", expired: "retry" };
  async function stuckWorld(state) {
    const world = await webWorld({ config: { delivery: { resend_after_seconds: [], expire_hours: 0.001 } } });
    const lift = world.platform.fail("send", new PlatformError(CAUSES[state], "no"), { times: 99 });
    await world.platform.say("hi");
    await world.advanceUntil(() => world.trace()[0].deliveries[0]?.state === state);
    lift();
    const troubled = async () => (await world.get("activity?troubled=true")).entries;
    const [{ id }] = (await troubled())[0].deliveries;
    const settle = async (choice) => (await world.call("POST", `activity/deliveries/${id}/${choice}`)).status;
    return Object.assign(world, { troubled, settle });
  }

  test.each(Object.keys(CAUSES))("a delivery that is %s is retried once, however often it is asked", async (state) => {
    const world = await stuckWorld(state);
    expect((await Promise.all([world.settle("retry"), world.settle("retry")])).sort()).toEqual([200, 409]);
    await world.quiet();
    expect(world.platform.texts()).toEqual([expect.stringContaining("re: hi")]);
    expect(world.trace()[0].deliveries).toMatchObject([{ state: "sent", possibleRepeat: state === "uncertain" }]);
    expect([await world.troubled(), await world.settle("drop")]).toEqual([[], 409]);
  });

  test.each(Object.keys(CAUSES))("a delivery that is %s is dropped for good", async (state) => {
    const world = await stuckWorld(state);
    expect([await world.settle("drop"), await world.settle("retry"), await world.settle("burn")]).toEqual([
      200, 409, 400,
    ]);
    await world.ask("again");
    expect([world.platform.texts(), await world.troubled()]).toEqual([["re: again"], []]);
    expect((await world.get("overview")).deliveries).toEqual({});
  });
});

test("charts put each turn in its hour, with its times, tokens and cost", async () => {
  const world = await webWorld({ config: { models: { local: { input_price: 1e6 } } } });
  const stream = await begin(world, "hi");
  await world.clock.advance(2 * SECOND);
  finish(stream, "Hello.");
  await world.quiet();
  await world.clock.advance(2 * HOUR);
  world.model.respond((_, stream) => stream.fail(401, { error: { message: "no" } }));
  await world.ask("again");

  const { promptTokens } = world.trace()[0].usage;
  const { stepMs, points } = await world.get("overview/charts");
  expect([stepMs, points.length]).toEqual([HOUR, 24]);
  expect(points.slice(-3)).toMatchObject([
    { turns: 1, failed: 0, answered: 1, firstTextMs: 2000, answerMs: 2000, promptTokens, cost: promptTokens },
    { turns: 0 },
    { turns: 1, failed: 1, answered: 0, answerMs: 0 },
  ]);
  expect((await world.get("overview/charts?range=month")).points.at(-1).turns).toBe(2);
  expect(refusalOf(await world.call("GET", "overview/charts?range=year"))).toEqual([400, "range"]);
});
