import { expect, test } from "bun:test";
import { MIRA } from "../../simulators/weixin.ts";
import { until } from "../../support/clock.ts";
import { asked, finish, prompt, reasons } from "../../support/flows.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { startWorld } from "../../support/world.ts";
import { weixinRigs } from "./rig.ts";

const { keep, simulate } = weixinRigs();
const HOUR = 3_600_000;
const channelOn = (wx) => ({ type: "weixin", ...wx.settings, agent: "assistant", allow_users: [wx.settings.user_id] });

async function start({ switches, settings } = {}) {
  let world = null;
  const wx = simulate({ now: () => world.clock.now(), ...switches });
  const channels = { wx: { ...channelOn(wx), burst: 100, ...settings } };
  world = await startWorld({ config: { channels } });
  const state = () => world.health("wx").state;
  const receiving = () => until(() => state() === "healthy" && wx.polling() === 1);
  await receiving();

  const shown = () => wx.messages().map(({ text }) => text);
  const drained = () => until(() => wx.pending() === 0).then(world.quiet);
  async function say(message) {
    const said = wx.say(typeof message === "string" ? { text: message } : message);
    await drained();
    return said;
  }
  async function begin(text) {
    const held = world.model.hold();
    wx.say({ text });
    const stream = await held;
    await until(() => wx.pending() === 0);
    return stream;
  }
  return { world, wx, state, receiving, shown, drained, say, begin };
}

/** Long waits pass while the process is down, which spares simulating every poll in them. */
async function restartAfter({ world, wx, receiving }, ms) {
  await world.crash(() => until(() => wx.polling() === 0).then(() => world.clock.advance(ms)));
  await receiving();
}

function post(world, replies, posting?) {
  const { store, outbox, channels } = world.app;
  const { id } = store.get("SELECT id FROM conversations WHERE channel = 'wx'");
  const address = { channel: channels.live("wx"), conversation: { id, channel: "wx", chat: MIRA, kind: "private" } };
  return store.commit(() => outbox.post(address, replies, posting)).then(world.quiet);
}

test("S6: a slow answer shows typing, comes whole, and ends the typing", async () => {
  const { world, wx, shown, begin } = await start();
  const stream = await begin("hi");
  stream.text("One.\n\n");
  await world.advanceUntil(() => wx.callsTo("sendtyping").length >= 2, { stepMs: 250, mostMs: 40_000 });
  expect([wx.isTyping(), shown()]).toEqual([true, []]);
  finish(stream, "Two.");
  await until(() => !wx.isTyping() && shown().length > 0);
  expect(shown()).toEqual(["One.\n\nTwo."]);
});

test.each(["consumes", "replays"])("D4: copies get one answer, after a restart too (a cursor %s)", async (cursor) => {
  const scene = await start({ switches: { cursor } });
  const { wx, say, drained, shown } = scene;
  const said = await say("yes");
  for (const id of ["same", "none", "new"]) wx.redeliver(said, id);
  await drained();
  await restartAfter(scene, 6 * HOUR);
  wx.redeliver(said);
  await say("yes");
  expect(shown()).toEqual(["re: yes", "re: yes"]);
});

test("D7: the context token survives a restart", async () => {
  const scene = await start();
  await scene.begin("slow");
  await restartAfter(scene, HOUR);
  await scene.drained();
  expect(scene.wx.messages()).toMatchObject([{ text: "re: slow", contextToken: expect.stringContaining("-context-") }]);
});

test("D7: a day later the text is held with no call, and comes first when she writes", async () => {
  const scene = await start();
  const { world, wx, say, shown } = scene;
  await say("hi");
  await restartAfter(scene, 25 * HOUR);
  await post(world, [{ plain: "Call Teo." }]);
  expect([world.status().deliveries.held, wx.callsTo("sendmessage").length]).toEqual([1, 1]);

  await restartAfter(scene, HOUR);
  const { payload } = await say("back");
  expect(shown()).toEqual(["re: hi", "Call Teo.", "re: back"]);
  expect(wx.messages()[1].contextToken).toBe(payload.context_token);
});

test("D7: HTTP 200 with ret -2 is held, not sent, and is not tried again until she writes", async () => {
  const scene = await start({ switches: { windowMs: 0 } });
  const { world, wx, say, shown } = scene;
  await say("hi");
  await restartAfter(scene, 2 * HOUR);
  await world.quiet();
  expect([world.status().deliveries.held, wx.callsTo("sendmessage").length, shown()]).toEqual([1, 1, []]);
  wx.switches.windowMs = HOUR;
  await say("hello?");
  expect(shown()).toEqual(["re: hi", "re: hello?"]);
});

test("D8: progress leaves room for the answer, and what does not fit follows her next message", async () => {
  const { world, wx, say, shown } = await start({ settings: { max_characters: 300 } });
  await say("hi");
  const notes = Array.from({ length: 12 }, (_, index) => ({ plain: `step ${index}` }));
  await post(world, notes, { aside: true });
  expect(shown()).toEqual(["re: hi", "step 0", "step 1", "step 2", "step 3"]);

  const paragraphs = Array.from({ length: 7 }, (_, index) => String(index).repeat(150));
  await post(world, [{ markdown: paragraphs.join("\n\n") }]);
  expect(shown().slice(5)).toEqual([...paragraphs.slice(0, 4), expect.stringMatching(/^4+\n\n\(There is more/)]);
  await say("more");
  expect(shown().slice(10)).toEqual([...paragraphs.slice(5), "re: more"]);
  expect(new Set(wx.callsTo("sendmessage").map(({ msg }) => msg.client_id)).size).toBe(13);
  expect(wx.callsTo("sendmessage")).toHaveLength(13);
});

test("the default pace earns no burst penalty", async () => {
  const { world, wx, shown } = await start({ switches: { burstPenalty: true }, settings: { burst: 1 } });
  world.model.respond(() => "word ".repeat(1400));
  wx.say({ text: "a long one" });
  for (let parts = 1; parts <= 4; parts++) {
    await until(() => shown().length === parts && !world.status().deliveries.sending);
    await world.clock.advance(1000);
  }
  expect(shown().join(" ").split("word")).toHaveLength(1401);
});

test("L1: a quiet connection is left alone, and a poll that is never answered is made again", async () => {
  const { world, wx, state, shown, say } = await start();
  for (let polls = 2; polls <= 4; polls++) {
    await world.clock.advance(35_000);
    wx.timeOutPolls();
    await until(() => wx.callsTo("getupdates").length === polls);
  }
  expect([state(), wx.callsTo("msg/notifystart").length]).toEqual(["healthy", 1]);

  await world.clock.advance(50_000);
  await until(() => state() === "retrying");
  expect(world.health("wx").cause).toContain("silent for 50 s");
  await world.advanceUntil(() => wx.callsTo("msg/notifystart").length === 2, { stepMs: 100 });
  await until(() => wx.polling() === 1);
  await say("still there?");
  expect([state(), shown()]).toEqual(["healthy", ["re: still there?"]]);
});

test.each([true, false])(
  "L4: -14 parks and tells admins, and a new scan mends it (new bot id: %p)",
  async (newBotIds) => {
    const { world, wx, state, receiving, say, begin, drained, shown } = await start({
      switches: { newBotIds, startChecksToken: false },
    });
    const first = await say("my cat is Miso");
    const stream = await begin("slow");
    const oldToken = wx.settings.token;
    wx.revoke();
    await until(() => state() === "parked" && world.platform.sent.length > 0);
    expect(world.platform.sent[0].text).toMatch(/"wx".*-14.*turnpike channel login wx/);
    finish(stream, "late answer");
    await until(() => world.status().deliveries.queued === 1);

    const polls = wx.callsTo("getupdates").length;
    await world.clock.advance(HOUR - 1);
    expect(wx.callsTo("getupdates")).toHaveLength(polls);
    await world.clock.advance(1);
    await until(() => wx.callsTo("getupdates").length === polls + 1 && world.clock.pending().includes(HOUR));
    expect([state(), world.platform.sent.length]).toEqual(["parked", 1]);

    await world.app.logins.start("wx", {});
    await world.advanceUntil(wx.phone.isPolled, { stepMs: 1, mostMs: 10_000 });
    wx.phone.scan(MIRA, { confirmed: true });
    await until(() => world.app.logins.get("wx").view.phase === "scanned");
    await world.clock.advance(1000);
    await until(() => world.app.logins.get("wx").view.phase === "authorized");
    await receiving();
    await until(() => world.status().deliveries.held === 1);

    wx.redeliver(first);
    await drained();
    await say("who is my cat?");
    expect(shown()).toEqual(["re: my cat is Miso", "late answer", "re: who is my cat?"]);
    expect(prompt(world)).toContain("Miso");
    expect(reasons(world)).toContain("duplicate");
    for (const token of [oldToken, wx.settings.token])
      expect(world.configText() + world.logs.join()).not.toContain(token);
  },
);

test("G3: a quote that is only an id is filled from what was sent", async () => {
  const { world, wx, say } = await start();
  await say("the train is at 7:40");
  await say({ text: "sure?", quote: { svr_id: JSON.rawJSON(wx.messages()[0].id) } });
  expect(asked(world)).toMatch(/Quoting.*re: the train is at 7:40/);
});

test("F4: a voice message's transcript and an encrypted file reach the model", async () => {
  const { world, wx, say } = await start();
  const media = wx.cdn.keep(Buffer.from("Platform nine."));
  const items = [
    { type: 3, voice_item: { media: wx.cdn.keep(Buffer.from("\x02#!SILK_V3")), text: "几点的火车" } },
    { type: 4, file_item: { media, file_name: "trip.txt", len: "14" } },
    { type: 1, text_item: { text: "see this" } },
  ];
  await say({ items });
  expect(asked(world)).toMatch(/几点的火车.*Platform nine/s);
  expect(wx.cdn.requests).toEqual(["download"]);
});

test("200 reloads leave one poll and no stray timer, and another person's channel untouched", async () => {
  const { world, wx, receiving, say, shown } = await start();
  const other = simulate();
  other.rebind("o9cqTeo@im.wechat");
  await world.configure({ channels: { teo: channelOn(other) } });
  await until(() => world.health("teo").state === "healthy" && other.polling());
  const timers = world.clock.pending().length;
  for (let round = 1; round <= 200; round++) await world.configure({ channels: { wx: { burst: 100 + round } } });
  await receiving();
  await say("hi");
  expect([shown(), other.messages(), other.callsTo("getupdates").length]).toEqual([["re: hi"], [], 1]);
  await until(() => wx.polling() === 1 && world.clock.pending().length === timers);
}, 30_000);

test("polls, answers and files go through the channel's proxy", async () => {
  const proxy = keep(loopbackProxy());
  const { world, wx, say, shown } = await start({ settings: { proxy: proxy.url } });
  await say("hello");
  await until(() => shown().length > 0);
  expect(shown()).toEqual(["re: hello"]);
  const { adapter } = world.app.channels.get("wx");
  const item = { type: 4, file_item: { media: wx.cdn.keep(Buffer.from("bytes")) } };
  const [{ parts }] = adapter.translate({ from_user_id: MIRA, item_list: [item] });
  const file = await adapter.download(parts[0].source.reference, new AbortController().signal);
  expect(await new Response(file).text()).toBe("bytes");
  for (const path of ["/getupdates", "/sendmessage", "/download"]) expect(proxy.paths.join()).toContain(path);
});
