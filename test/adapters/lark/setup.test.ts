import { describe, expect, test } from "bun:test";
import { failure, fakeClock, never, stoppedAfterEach } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { larkSimulator } from "../../simulators/lark.ts";
import { definition, larkRig, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();

describe("a login", () => {
  /** Every request goes to the simulator, whichever host it names. */
  async function begin(id, settings = {}, options = {}) {
    const clock = fakeClock();
    const lark = keep(larkSimulator({ now: clock.now, ...options }));
    const hosts = [];
    const fetch = (url, init) => hosts.push(url.host) && channelFetch("")(lark.url + url.pathname, init);
    const start = await definition.logins.find((method) => method.id === id).load();
    const flow = start(definition.settings.parse(settings), { clock, fetch });
    const poll = (afterMs = 5000) => clock.advance(afterMs).then(() => flow({ signal: never }));
    return { lark, hosts, poll, first: await flow({ signal: never }) };
  }

  test("creates an app, and follows an account at Lark to Lark's host", async () => {
    const { lark, hosts, poll, first } = await begin("create");
    expect(first).toEqual({ phase: "waiting-for-scan", qr: expect.stringContaining("createOnly=true"), waitMs: 5000 });
    expect(await poll()).toEqual({ phase: "waiting-for-scan", waitMs: 5000 });
    lark.scan(first.qr, { brand: "lark" });
    expect(await poll()).toMatchObject({ phase: "scanned" });
    const settings = { app_id: lark.appId, app_secret: lark.appSecret, domain: "lark" };
    expect(await poll()).toEqual({ phase: "authorized", settings, account: MIRA });
    expect(hosts.slice(-2)).toEqual(["accounts.feishu.cn", "accounts.larksuite.com"]);
  });

  test("asks for an existing app's permissions, events and callback", async () => {
    const app_id = "cli_a1b2c3d4e5f60718";
    const { lark, poll, first } = await begin("permissions", { app_id, app_secret: "s3cret" });
    const needed = [...lark.scopes].sort();
    expect(new URL(first.qr).searchParams.get("clientID")).toBe(app_id);
    const { scopes, events, callbacks } = lark.scan(first.qr);
    expect(scopes.tenant.sort()).toEqual(needed);
    expect(events.items.tenant).toContain("im.message.receive_v1");
    expect(callbacks.items).toEqual(["card.action.trigger"]);
    expect(await poll()).toMatchObject({ phase: "authorized" });
  });

  test("never swaps the channel's app for another", async () => {
    const { lark, poll, first } = await begin("permissions", definition.sample);
    lark.scan(first.qr);
    expect(await failure(poll())).toMatchObject({ next: "fatal", message: expect.stringContaining("different app") });
  });

  test("slows down, outlasts a gateway's error, is declined and expires", async () => {
    const { lark, poll, first } = await begin("create");
    expect(await poll(1)).toMatchObject({ waitMs: 10_000 });
    lark.fail("register", { status: 502 });
    expect(await failure(poll())).toMatchObject({ next: "retry" });
    lark.scan(first.qr, { declines: true });
    expect(await failure(poll())).toMatchObject({ next: "fatal", message: "the request was declined" });
    expect(await poll(600_000)).toEqual({ phase: "expired" });
  });
});

describe("N2: the doctor", () => {
  const faults = async ({ adapter }) => (await adapter.diagnose(never)).filter(({ status }) => status !== "ok");

  test("passes a whole app, and opens no connection and sends nothing", async () => {
    const { lark, adapter } = await larkRig(keep);
    expect((await adapter.diagnose(never)).map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
    expect(lark.calls.map(({ name }) => name)).toEqual(["token", "token", "botInfo", "scopes", "discover"]);
    expect(lark.events.opened).toBe(0);
  });

  test("names each missing permission that no wider one includes", async () => {
    const without = ["im:message.p2p_msg:readonly", "im:message:send_as_bot", "cardkit:card:write"];
    const started = await larkRig(keep, { without });
    started.lark.scopes.add("im:message");
    expect(await faults(started)).toMatchObject([
      { status: "fail", message: expect.stringContaining(without[0]), cure: expect.any(String) },
      { status: "warning", message: expect.stringContaining(without[2]) },
    ]);
  });

  test.each([
    ["app_secret", { app_secret: "wrong" }],
    ["app_id", { app_id: "" }],
    ["bot_open_id", { bot_open_id: "ou_other" }],
    ["encrypt_key", { mode: "webhook", encrypt_key: "" }],
  ])("names a faulty %s", async (setting, settings) => {
    const found = await faults(await larkRig(keep, { settings }));
    expect(found).toMatchObject([{ status: "fail", setting, cure: expect.any(String) }]);
  });

  test("does not take a token that it already has as proof of the secret", async () => {
    const { lark, adapter } = await larkRig(keep);
    await adapter.diagnose(never);
    lark.fail("token", { code: 10014, status: 200 });
    expect(await adapter.diagnose(never)).toMatchObject([{ status: "fail", setting: "app_secret" }]);
  });

  test("says that it did not check a webhook's key", async () => {
    const found = await faults(await larkRig(keep, { settings: { mode: "webhook" } }));
    expect(found).toMatchObject([{ status: "warning", setting: "encrypt_key" }]);
  });

  test("names an address at which something else answers", async () => {
    const started = await larkRig(keep);
    started.lark.fail("token", { status: 404 });
    expect(await faults(started)).toMatchObject([{ status: "fail", setting: "api_url" }]);
  });
});
