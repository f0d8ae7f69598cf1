import { expect, test } from "bun:test";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PlatformError } from "../../src/contract/index.ts";
import { controlRoutes } from "../../src/http/control.ts";
import { MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { settle, until } from "../support/clock.ts";
import { fakePlatform } from "../support/fake-platform.ts";
import { startWorld } from "../support/world.ts";

const waiting = (phase, more = {}) => ({ phase, waitMs: 2 * SECOND, ...more });
const QR = waiting("waiting-for-scan", { qr: "https://e.test/qr1" });
const authorized = { phase: "authorized", settings: { token: "issued-token-1", bot: "b7" }, account: "scanner" };

/** A platform whose login plays `script`, a step or an error for each call, and then repeats its last. */
async function loginWorld(script, { requires, channel = { type: "qr", agent: "assistant" } } = {}) {
  const platform = fakePlatform({ type: "qr" });
  const polls = [];
  const flow = (_settings, { clock }) => {
    let next = 0;
    return async ({ code, signal }) => {
      polls.push({ at: clock.now(), code, signal });
      const step = script[Math.min(next++, script.length - 1)];
      if (step instanceof Error) throw step;
      return step === "hang" ? new Promise(() => {}) : step;
    };
  };
  platform.definition.logins = [{ id: "scan", description: "Scan.", requires, load: async () => flow }];
  const world = await startWorld({
    definitions: [platform.definition],
    config: { channels: { home: channel ?? undefined } },
  });
  const view = () => world.app.logins.get("home").view;
  const reach = async (phase) => {
    await world.advanceUntil(() => view().phase === phase, { stepMs: SECOND });
    return view();
  };
  return {
    ...world,
    qr: platform,
    polls,
    view,
    reach,
    start: (request = {}) => world.app.logins.start("home", request),
  };
}

test("a scan stores the token apart, admits who scanned, and connects with no restart", async () => {
  const world = await loginWorld([QR, waiting("waiting-for-scan"), waiting("scanned"), authorized]);
  const views = [await world.start()];
  for (const phase of ["waiting-for-scan", "scanned", "authorized"]) views.push(await world.reach(phase));
  expect(views.map(({ phase, qr }) => [phase, qr])).toEqual([
    ["preparing", undefined],
    ["waiting-for-scan", QR.qr],
    ["scanned", QR.qr],
    ["authorized", undefined],
  ]);
  expect(Bun.TOML.parse(world.configText()).channels.home).toEqual({
    type: "qr",
    agent: "assistant",
    token: "secret:home.token",
    bot: "b7",
    allow_users: ["scanner"],
  });
  expect(JSON.stringify([views, world.logs, world.status()])).not.toContain("issued-token");
  await until(() => world.qr.callsOf("listen").at(-1).token === "issued-token-1");
  expect(world.polls.slice(1).map(({ at }, index) => at - world.polls[index].at >= 2 * SECOND)).toEqual([
    true,
    true,
    true,
  ]);
});

test("a channel is added with --type, and whoever scans is admin only if the operator says so", async () => {
  const world = await loginWorld([authorized], { channel: null });
  await expect(world.start()).rejects.toThrow("--type");
  await world.start({ type: "qr", admin: true });
  await until(() => world.view().phase === "authorized");
  expect(Bun.TOML.parse(world.configText()).channels.home).toMatchObject({ agent: "assistant", admins: ["scanner"] });
});

test("a verification code is asked for, sent once, and asked for again if it was wrong", async () => {
  const asking = waiting("verification-required");
  const world = await loginWorld([
    QR,
    asking,
    { ...asking, detail: "That code was wrong." },
    waiting("scanned"),
    authorized,
  ]);
  const post = (action, body) =>
    controlRoutes(world.app).request(`/logins/home/${action}`, { method: "POST", body: JSON.stringify(body) });
  await post("start", {});
  expect((await post("verify", { code: "0" })).status).toBe(400);
  await world.reach("verification-required");
  await world.clock.advance(MINUTE);
  expect(world.polls).toHaveLength(2);
  await post("verify", { code: " 111 " });
  await until(() => world.view().detail === "That code was wrong.");
  await post("verify", { code: "222" });
  await world.reach("authorized");
  expect(world.polls.map(({ code }) => code)).toEqual([undefined, undefined, "111", "222", undefined]);
});

test("a new attempt cancels the one before", async () => {
  const world = await loginWorld([QR, "hang"]);
  await world.start();
  await world.advanceUntil(() => world.polls.length === 2);
  const first = world.app.logins.get("home");
  await world.start();
  await settle();
  expect([first.view.phase, world.polls[1].signal.aborted, world.view().phase]).toEqual([
    "cancelled",
    true,
    "waiting-for-scan",
  ]);
});

test("passing faults and polls that hang do not lose a QR code, which expires by itself", async () => {
  const world = await loginWorld([QR, new PlatformError("retry", "cannot connect"), "hang"]);
  await world.start();
  await settle();
  await world.clock.advance(9 * MINUTE);
  expect(world.view()).toMatchObject({ phase: "waiting-for-scan", qr: QR.qr });
  await world.clock.advance(MINUTE);
  expect(world.view().phase).toBe("expired");
  const polls = world.polls.length;
  await world.clock.advance(10 * MINUTE);
  expect([polls > 4, world.polls.length]).toEqual([true, polls]);
});

test.each([
  [
    "the platform refuses",
    [QR, new PlatformError("fatal", "the user declined", { cure: "Try again." })],
    "failed",
    "the user declined. Try again.",
  ],
  ["it cannot be reached at all", [new PlatformError("retry", "cannot connect")], "failed", "cannot connect."],
  ["the platform lets the code expire", [QR, { phase: "expired" }], "expired", undefined],
])("it ends with the reason when %s, and changes nothing", async (_, script, phase, detail) => {
  const world = await loginWorld(script);
  const before = world.configText();
  await world.start();
  expect((await world.reach(phase)).detail).toBe(detail);
  expect(world.configText()).toBe(before);
});

test("a method that needs credentials says which, and asks the platform nothing", async () => {
  const world = await loginWorld([QR], { requires: ["token"] });
  await world.start();
  expect([world.view().phase, world.view().detail, world.polls]).toEqual([
    "credentials-required",
    "Set token under [channels.home] first.",
    [],
  ]);
});

test("a read-only config loses no credential, and the operator gets the lines to add", async () => {
  const world = await loginWorld([authorized]);
  chmodSync(world.configFile, 0o400);
  await world.start();
  await until(() => world.view().phase === "authorized");
  expect(world.view().detail).toEndWith('token = "secret:home.token"\nbot = "b7"\nallow_users = ["scanner"]');
  chmodSync(world.configFile, 0o600);
  await world.configure({ channels: { home: { token: "secret:home.token" } } });
  await until(() => world.qr.callsOf("listen").at(-1).token === "issued-token-1");
});

test("a platform with no login says where its credentials come from", async () => {
  const world = await startWorld({ telegram: true });
  await expect(world.app.logins.start("tg", {})).rejects.toThrow("https://t.me/BotFather");
});

test("a channel that a login adds takes its platform's proxy, and none is added for a platform with no login", async () => {
  const proxy = "http://127.0.0.1:9";
  const world = await loginWorld([QR], { channel: { type: "qr", agent: "assistant", proxy } });
  await world.app.logins.start("second", { type: "qr" });
  expect(Bun.TOML.parse(world.configText()).channels.second).toEqual({ type: "qr", agent: "assistant", proxy });
  const before = world.configText();
  const { type } = world.platform.definition;
  await expect(world.app.logins.start("third", { type })).rejects.toThrow("has no QR login");
  expect(world.configText()).toBe(before);
});

test("a scan leaves alone the secret that a renamed channel still refers to", async () => {
  const world = await loginWorld([QR, authorized]);
  await world.app.secrets.set("home.token", "the-older-token");
  await world.app.liveConfig.addChannel("office", "qr");
  await world.app.liveConfig.changeChannel("office", { token: "secret:home.token", bot: "older" });
  for (let scans = 0; scans < 2; scans++) {
    await world.start();
    await world.reach("authorized");
    const { channels } = world.app.liveConfig.current;
    expect(["office", "home"].map((name) => channels.get(name).settings.token)).toEqual([
      "the-older-token",
      "issued-token-1",
    ]);
    expect(channels.get("home").secrets.token.written).toBe("secret:home.token.2");
  }
});

test.each([
  ["replaces it and says so", undefined, "secret:home.token", expect.stringContaining("file: reference")],
  ["that began from it leaves it", ["token"], "file:token.txt", undefined],
])("where the token comes from a file, a scan %s", async (_, requires, token, detail) => {
  const world = await loginWorld([authorized], { requires });
  writeFileSync(join(world.configFile, "../token.txt"), "kept-by-hand", { mode: 0o600 });
  await world.configure({ channels: { home: { token: "file:token.txt" } } });
  await world.start();
  expect((await world.reach("authorized")).detail).toEqual(detail);
  expect(Bun.TOML.parse(world.configText()).channels.home.token).toBe(token);
});

test("asking for an admin where the platform names nobody is told so", async () => {
  const world = await loginWorld([{ ...authorized, account: undefined }]);
  await world.start({ admin: true });
  expect((await world.reach("authorized")).detail).toContain("nobody was made an admin");
});
