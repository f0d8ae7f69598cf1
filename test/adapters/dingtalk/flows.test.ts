import { describe, expect, onTestFinished, test } from "bun:test";
import { dingtalkSimulator, TEMPLATE, UNPACED } from "../../simulators/dingtalk.ts";
import { until } from "../../support/clock.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { startWorld } from "../../support/world.ts";
import { GROUP, MIRA } from "./rig.ts";

const CARDS = { card_template_id: TEMPLATE };
const MINUTE = 60_000;
// On a busy machine, larger steps would reach a call's deadline before its answer.
const SLOWLY = { stepMs: 20 };

async function dingtalkWorld(settings = {}, simulator = {}) {
  let now = Date.now;
  const dt = dingtalkSimulator({ now: () => now(), ...simulator });
  const access = { agent: "assistant", admins: [MIRA], allow_users: ["*"], allow_groups: [GROUP] };
  const ding = { type: "dingtalk", ...dt.settings, ...UNPACED, ...access, acknowledge: false, ...settings };
  const world = await startWorld({ config: { channels: { ding } } });
  now = world.clock.now;
  onTestFinished(dt.stop);
  const state = () => world.health("ding").state;
  const connected = () => until(() => state() === "healthy" && dt.stream.ready());
  const texts = (chat = MIRA) => dt.messages(chat).map(({ text }) => text);
  async function ask(text, fields = {}) {
    const chat = fields.group ?? MIRA;
    const before = texts(chat).length;
    const message = dt.say({ text, ...fields });
    await until(() => texts(chat).length > before, `an answer to ${text}`);
    await world.quiet();
    return message;
  }
  /** Asks, and gives the model's open stream. */
  async function askSlowly(fields = {}) {
    const asked = Promise.withResolvers();
    world.model.respond((_, stream) => void asked.resolve(stream));
    dt.say({ text: "tell me", ...fields });
    return asked.promise;
  }
  if (ding.client_secret && ding.client_id) await connected();
  return { world, dt, state, connected, texts, ask, askSlowly };
}

const toldAdmin = (world) => until(() => world.platform.sent.at(-1)?.text, "the admin to be told");

describe("receiving", () => {
  test("D4: a message that comes again, also after a restart, is answered once", async () => {
    const { world, dt, connected, texts, ask } = await dingtalkWorld({}, { resends: true });
    dt.stream.losesAck = () => true;
    const message = await ask("once");
    await world.crash(() => until(() => dt.stream.connections() === 0));
    await connected();
    dt.stream.losesAck = () => false;
    dt.stream.tick(MINUTE);
    dt.deliver(message);
    await until(() => dt.stream.unacknowledged() === 0);
    await ask("once");
    expect(texts()).toEqual(["re: once", "re: once"]);
  });

  test("L1: the socket goes through the proxy, and is replaced when it stops answering", async () => {
    const proxy = loopbackProxy();
    onTestFinished(proxy.stop);
    const { world, dt, state, texts, ask } = await dingtalkWorld({ proxy: proxy.url });
    expect(proxy.tunnels).toHaveLength(1);
    proxy.freeze();
    await world.clock.advance(MINUTE);
    await until(() => state() === "retrying");
    expect(world.health("ding").cause).toBe("the platform was silent for 60 s");
    await world.advanceUntil(() => dt.callsTo("open").length === 2, SLOWLY);
    await until(() => state() === "healthy" && dt.stream.connections() === 1);
    await ask("back");
    expect([texts(), proxy.tunnels.length]).toEqual([["re: back"], 2]);
  });

  test("L3: 200 announced disconnects leave one connection and one heartbeat", async () => {
    const { world, dt, state, texts, ask } = await dingtalkWorld();
    const timers = world.clock.pending().length;
    for (let round = 1; round <= 200; round++) {
      await world.clock.advance(1000);
      dt.stream.announceDisconnect();
      await until(() => dt.stream.ready() && world.health("ding").lastAliveAt === world.clock.now());
    }
    await until(() => dt.stream.connections() === 1);
    await ask("still here");
    await world.clock.advance(30_000);
    await until(() => world.health("ding").lastAliveAt === world.clock.now());
    expect(dt.stream.counts).toEqual({ opened: 201, heartbeats: 1, dropped: 0 });
    expect([state(), texts()]).toEqual(["healthy", ["re: still here"]]);
    // A timer of the start itself may have been counted.
    expect(world.clock.pending().length).toBeLessThanOrEqual(timers);
  }, 30_000);

  test("200 reloads leave one connection and no more timers", async () => {
    const { world, dt, connected } = await dingtalkWorld();
    const timers = world.clock.pending().length;
    for (let round = 1; round <= 200; round++) {
      await world.configure({ channels: { ding: { max_bytes: 1000 + round } } });
      // Every other one is replaced while it is still connecting.
      if (round % 2 === 0) await connected();
    }
    await until(() => dt.stream.connections() === 1);
    expect(world.clock.pending().length).toBeLessThanOrEqual(timers);
  }, 30_000);

  test("a message past the quota tells the admins once a day and its sender why, and parks nothing", async () => {
    const { world, dt, state, texts } = await dingtalkWorld();
    dt.sayOverQuota();
    expect(await toldAdmin(world)).toContain("monthly quota is used up");
    dt.sayOverQuota({ from: "0452" });
    await until(() => texts("0452").length > 0);
    expect(texts("0452")[0]).toContain("quota is used up");
    expect([state(), world.platform.sent.length]).toEqual(["healthy", 1]);
    const findings = await world.app.channels.get("ding").adapter.diagnose(new AbortController().signal);
    expect(findings.at(-1)).toMatchObject({ status: "warning", message: expect.stringContaining("quota") });
  });
});

describe("answering", () => {
  test("a refused send keeps the socket, tells the admins, and goes with the chat's next message", async () => {
    const { world, dt, state, texts, ask } = await dingtalkWorld({}, { sessionMs: -1 });
    dt.fail("send", { code: "send.forbidden" });
    dt.say({ group: GROUP, text: "a" });
    expect(await toldAdmin(world)).toContain("send.forbidden");
    await until(() => world.status().deliveries.held === 1);
    await ask("b", { group: GROUP });
    await until(() => texts(GROUP).length === 2);
    expect(texts(GROUP)).toMatchObject([expect.stringMatching(/a$/), expect.stringMatching(/b$/)]);
    expect([state(), dt.stream.counts.opened, dt.stream.counts.dropped]).toEqual(["healthy", 1, 0]);
  });

  test("D7: someone without a staff id is answered, and a late answer waits for their next message", async () => {
    const { world, dt, texts, ask, askSlowly } = await dingtalkWorld();
    await ask("hi", { guest: true });
    const stream = await askSlowly({ guest: true });
    dt.endSessions();
    stream.text("late");
    stream.finish();
    await until(() => world.status().deliveries.held === 1);
    world.model.respond(() => "next");
    dt.say({ guest: true, text: "well?" });
    await until(() => texts().length === 3);
    expect(texts()).toEqual(["re: hi", "late", "next"]);
    expect(world.app.store.get("SELECT count(*) AS n FROM conversations WHERE channel = 'ding'").n).toBe(1);
  });

  test("a long answer fills one card with few calls, which are counted", async () => {
    const { world, dt, texts, askSlowly } = await dingtalkWorld({ ...CARDS, draft_seconds: 0.02 });
    const stream = await askSlowly({ group: GROUP });
    let written = "";
    await world.advanceUntil(() => {
      stream.text("tea ");
      written += "tea ";
      return dt.callsTo("streaming").length === 4 && written.length > 400;
    }, SLOWLY);
    stream.finish();
    await until(() => dt.messages(GROUP)[0].loading === false);
    await world.quiet();
    expect(texts(GROUP)).toEqual([written.trim()]);
    expect([dt.meteredCalls, world.app.channels.calls.thisMonth("ding")]).toEqual([8, 8]);
  });

  test("a card is finished after a restart", async () => {
    const { world, dt, askSlowly } = await dingtalkWorld(CARDS);
    (await askSlowly()).text("half");
    await world.advanceUntil(() => world.app.store.get("SELECT handle FROM drafts")?.handle, SLOWLY);
    expect(dt.messages(MIRA)).toMatchObject([{ text: "half", loading: true }]);
    await world.crash(() => world.model.respond(() => "whole"));
    await until(() => !dt.messages(MIRA)[0].loading);
    expect(dt.messages(MIRA)).toMatchObject([{ via: "card", text: "whole" }]);
  });

  test("S3: a card whose handle was never stored stops loading, though the turn then answers a newer message", async () => {
    const { world, dt, askSlowly } = await dingtalkWorld(CARDS);
    dt.fail("createAndDeliver", "apply-then-hang");
    (await askSlowly()).text("half");
    await world.advanceUntil(() => dt.messages(MIRA).length === 1, SLOWLY);
    dt.say({ text: "and more" });
    await until(() => dt.stream.unacknowledged() === 0);
    await world.crash(() => world.model.respond(() => "whole"));
    await until(() => dt.messages(MIRA).length === 2);
    expect(dt.messages(MIRA)).toMatchObject([{ loading: false }, { text: "(possible repeat)\n\nwhole" }]);
  });

  test.each([
    ["createAndDeliver", { code: "param.templateUnpublished" }, 0],
    ["createAndDeliver", "apply-then-reset", 1],
    ["streaming", { code: "Forbidden.AccessDenied.AccessTokenPermissionDenied", status: 403 }, 1],
    ["streaming", { code: "param.contentUnsafe" }, 1],
  ])("S3: when %s gets %j, Markdown arrives and no card stays loading", async (call, fault, cards) => {
    const { world, dt, state, askSlowly } = await dingtalkWorld(CARDS);
    dt.fail(call, fault, { times: Number.POSITIVE_INFINITY });
    const stream = await askSlowly();
    stream.text("the ");
    await world.advanceUntil(() => dt.callsTo(call).length > 0, SLOWLY);
    stream.text("answer");
    stream.finish();
    await until(() => dt.messages(MIRA).at(-1)?.via === "webhook");
    const answer = { text: expect.stringMatching(/the answer$/) };
    expect(dt.messages(MIRA)).toMatchObject([...Array(cards).fill({ via: "card", loading: false }), answer]);
    expect(state()).toBe("healthy");
  });
});

describe("signing in", () => {
  async function scan(world, dt, outcome?) {
    await world.app.logins.start("ding", {});
    const login = world.app.logins.get("ding");
    await until(() => login.view.qr === dt.qr);
    await world.clock.advance(3000);
    await until(() => dt.callsTo("poll").length === 1);
    dt.scan(outcome);
    await world.advanceUntil(() => login.view.phase !== "waiting-for-scan", SLOWLY);
    return login.view;
  }

  test("a scan registers the app, stores its secret and connects", async () => {
    const { world, dt, connected, texts, ask } = await dingtalkWorld({
      client_id: undefined,
      client_secret: undefined,
    });
    const view = await scan(world, dt);
    expect(view.phase).toBe("authorized");
    await connected();
    await ask("hi");
    expect(texts()).toEqual(["re: hi"]);
    expect(world.configText()).toContain("secret:ding.client_secret");
    expect(JSON.stringify([view, world.logs, world.configText()])).not.toMatch(/secret-\w{8}-|device-code|session-/);
  });

  test.each([
    [{ status: "EXPIRED" }, { phase: "expired" }],
    [
      { status: "FAIL", fail_reason: "no developer rights" },
      { phase: "failed", detail: expect.stringContaining("no developer rights") },
    ],
  ])("a registration that ends in %j says so", async (outcome, view) => {
    const { world, dt } = await dingtalkWorld({ client_secret: undefined });
    expect(await scan(world, dt, outcome)).toMatchObject(view);
  });

  test("a secret without a Client ID parks the channel, with the cure", async () => {
    const { world, dt, state } = await dingtalkWorld({ client_id: undefined });
    await until(() => state() === "parked");
    expect([world.health("ding").cause, dt.calls]).toEqual(["client_id is not set", []]);
  });

  test("L4: a revoked secret parks the channel and tells the admins, and a new scan needs no restart", async () => {
    const { world, dt, state, connected } = await dingtalkWorld();
    dt.revoke();
    await world.clock.advance(1000);
    dt.stream.announceDisconnect();
    expect(await toldAdmin(world)).toContain("turnpike channel login");
    await world.clock.advance(30 * MINUTE);
    expect([state(), dt.callsTo("open").length]).toEqual(["parked", 2]);
    await scan(world, dt);
    await connected();
  });
});
