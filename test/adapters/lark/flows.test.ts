import { expect, test } from "bun:test";
import { settle, stoppedAfterEach, until } from "../../../kit/index.ts";
import { larkSimulator } from "../../simulators/lark.ts";
import { startWorld } from "../../support/world.ts";
import { GROUP, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();
const MINUTE = 60_000;

async function start({ settings, ...options } = {}) {
  // The clock is moved in leaps, which must not overtake a call that is under way.
  const config = { delivery: { timeout_seconds: 3600 }, connections: { connect_seconds: 3600 } };
  const world = await startWorld({ config });
  const lark = keep(larkSimulator({ now: world.clock.now, rateLimits: true, ...options }));
  const access = { agent: "assistant", allow_users: [MIRA], allow_groups: [GROUP] };
  const channel = { type: "lark", ...lark.settings, encrypt_key: lark.encryptKey, ...access, ...settings };
  const healthy = () => until(() => world.health("team").state === "healthy" && lark.events.connections() === 1);
  await world.configure({ channels: { team: channel } });
  if (settings?.mode !== "webhook") await healthy();
  const shows = (text) =>
    world.advanceUntil(() => lark.texts(MIRA).join().includes(text), { stepMs: 100, mostMs: 20 * MINUTE });

  return {
    ...{ world, lark, healthy, shows },
    /** Mira asks, and the model's first words come into view. */
    async streaming() {
      const opened = Promise.withResolvers();
      world.model.respond((_, stream) => void opened.resolve(stream));
      lark.say({ from: MIRA, text: "go" });
      const stream = await opened.promise;
      stream.text("First");
      await shows("First");
      await until(() => world.app.store.get("SELECT 1 FROM drafts WHERE handle IS NOT NULL"));
      return stream;
    },
    async settled() {
      await until(() => lark.events.pending() === 0);
      const isDone = ({ turns, deliveries }) => turns.unanswered === 0 && !deliveries.queued && !deliveries.sending;
      await world.advanceUntil(() => isDone(world.status()), { stepMs: 100 });
      await world.quiet();
    },
  };
}

test.each(["socket", "webhook"])("D4 by %s: a message that comes again is answered once", async (mode) => {
  const { world, lark, settled } = await start({ settings: { mode } });
  const receiving = () =>
    mode === "webhook"
      ? lark.events.deliverTo(world.webhookUrl("lark", "team"))
      : until(() => world.health("team").state === "healthy" && lark.events.connections() === 1);
  await receiving();
  const message = lark.say({ from: MIRA, text: "hello" });
  await settled();
  await world.clock.advance(15_000);
  lark.deliver(message);
  await settled();
  await world.crash(() => world.clock.advance(360 * MINUTE));
  await receiving();
  lark.deliver(message);
  await settled();
  expect(lark.texts(MIRA)).toEqual(["re: hello"]);
  lark.say({ from: MIRA, text: "hello" });
  await settled();
  expect(lark.texts(MIRA)).toEqual(["re: hello", "re: hello"]);
});

test("G2, G3: a question in a thread is answered there, and the model sees how the thread began", async () => {
  const { world, lark, settled } = await start();
  const root = lark.say({ from: "ou_teo", group: GROUP, text: "the train is at 7:40" });
  lark.say({ from: MIRA, group: GROUP, text: "is that right?", mention: true, inThreadOf: root.id });
  await settled();
  expect(lark.messages(GROUP)).toMatchObject([{ thread: root.thread }]);
  expect(world.model.requests[0].body.messages.at(-1).content).toContain("the train is at 7:40");
});

test("S3: eight tables arrive in the card that was streaming", async () => {
  const { lark, streaming, settled } = await start();
  const stream = await streaming();
  for (let table = 1; table <= 8; table++) stream.text(`\n\n| name |\n|---|\n| row${table} |`);
  stream.finish();
  await settled();
  expect(lark.messages(MIRA)).toMatchObject([{ streaming: false }]);
  expect(lark.texts(MIRA)[0].match(/row\d/g)).toHaveLength(8);
});

test.each([
  ["once, the card becomes plain", 1, "interactive"],
  ["always, the card gives way to a plain message", Infinity, "post"],
])("S3: when the final card is refused %s", async (_, times, type) => {
  const { lark, streaming, settled } = await start();
  const stream = await streaming();
  lark.fail("replaceCard", { code: 230099 }, { times });
  stream.text(" and **last**");
  stream.finish();
  await settled();
  expect(lark.messages(MIRA)).toMatchObject([{ type, text: "First and last" }]);
  expect(lark.messages(MIRA)[0].streaming).toBeFalsy();
});

test("without the permission for CardKit, an ordinary card is edited", async () => {
  const { lark, streaming, settled } = await start({ without: ["cardkit:card:write"] });
  const stream = await streaming();
  stream.text(" and last");
  stream.finish();
  await settled();
  expect(lark.texts(MIRA)).toEqual(["First and last"]);
  expect(lark.callsTo("editCard")).not.toEqual([]);
});

test.each([0, 11])("a card is finished after a restart that takes %d minutes", async (minutes) => {
  const { world, lark, streaming, settled } = await start();
  await streaming();
  world.model.respond(() => "First and last");
  await world.crash(() => world.clock.advance(minutes * MINUTE));
  await settled();
  expect(lark.messages(MIRA)).toMatchObject([{ text: "First and last", streaming: false }]);
});

test("an answer that takes twelve minutes ends in its one card, on few calls, all counted", async () => {
  const { world, lark, streaming, settled } = await start({ pingSeconds: 3600 });
  const stream = await streaming();
  for (let step = 0; step < 72; step++) {
    stream.text(` w${step}`);
    await settle();
    await world.clock.advance(10_000);
  }
  stream.finish();
  await settled();
  expect(lark.messages(MIRA)).toMatchObject([{ text: expect.stringMatching(/w71$/), streaming: false }]);
  expect(lark.callsTo("streamCard").length).toBeLessThanOrEqual(7);
  await until(() => world.status().channels.find(({ name }) => name === "team").calls.thisMonth === lark.metered);
});

test("L1: a quiet socket that answers pings is left alone, and a silent one is replaced", async () => {
  const { world, lark, healthy, settled } = await start({ pingSeconds: 1 });
  for (let round = 0; round < 2; round++) {
    await world.clock.advance(10_000);
    await until(() => world.health("team").lastAliveAt === world.clock.now());
  }
  expect(lark.events.opened).toBe(1);
  lark.events.silence();
  lark.say({ from: MIRA, text: "anyone?" });
  await world.advanceUntil(() => world.health("team").state === "retrying");
  await world.clock.advance(15_000);
  await healthy();
  lark.events.retry();
  await settled();
  expect(lark.texts(MIRA)).toEqual(["re: anyone?"]);
});

test("without the permission to send it stays connected, tells the admins and keeps the answer", async () => {
  const scope = "im:message:send_as_bot";
  const { world, lark, shows } = await start({ without: [scope] });
  const stream = world.model.hold();
  lark.say({ from: MIRA, text: "one" });
  (await stream).text("First");
  await world.advanceUntil(() => world.platform.sent.length > 0, { stepMs: 100 });
  expect(world.platform.sent[0].text).toContain("a permission is missing");
  (await stream).finish();
  await world.advanceUntil(() => world.status().deliveries.held === 1, { stepMs: 100 });
  lark.scopes.add(scope);
  world.model.respond(() => "Second");
  lark.say({ from: MIRA, text: "two" });
  await shows("First");
  await shows("Second");
  expect([world.health("team").state, lark.events.opened]).toEqual(["healthy", 1]);
});

test("L4: a revoked secret parks the channel with its cure, and the answer waits for the mending", async () => {
  const { world, lark, shows } = await start({ pingSeconds: 3600 });
  lark.revoke();
  lark.say({ from: MIRA, text: "hello" });
  await until(() => world.health("team").state === "parked" && lark.events.connections() === 0);
  expect(world.health("team").cure).toContain("app_secret");
  const calls = lark.calls.length;
  for (let step = 0; step < 20; step++) await world.clock.advance(3000).then(settle);
  // The file watcher's own reload of the config is worth one more try.
  expect(lark.calls.length).toBeLessThanOrEqual(calls + 1);
  lark.revoke(false);
  await world.configure({ channels: { team: { allow_users: [MIRA, "ou_teo"] } } });
  await shows("re: hello");
  expect(world.logs.join()).not.toContain(lark.appSecret);
});

test("a login by QR code fills in the credentials, admits who scanned, and connects", async () => {
  const world = await startWorld();
  const lark = keep(larkSimulator({ now: world.clock.now }));
  const team = { type: "lark", agent: "assistant", api_url: lark.url, accounts_url: lark.url };
  await world.configure({ channels: { team } });
  expect(await world.app.logins.start("team", {})).toMatchObject({ phase: "credentials-required" });
  await world.app.logins.start("team", { method: "create" });
  lark.scan(await until(() => world.app.logins.get("team").view.qr));
  await world.advanceUntil(() => world.app.logins.get("team").view.phase === "authorized");
  await until(() => lark.events.connections() === 1);
  lark.say({ from: MIRA, text: "hello" });
  await until(() => lark.texts(MIRA).includes("re: hello"));
  expect(world.configText()).not.toContain(lark.appSecret);
});
