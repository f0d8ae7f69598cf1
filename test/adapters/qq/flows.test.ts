import { expect, test } from "bun:test";
import { connect, createServer } from "node:net";
import { stoppedAfterEach } from "../../../kit/index.ts";
import { en } from "../../../src/notices/en.ts";
import { MINUTE, SECOND } from "../../../src/runtime/clock.ts";
import { answering, atRest, states } from "../../outbox/support.ts";
import { qqSimulator } from "../../simulators/qq.ts";
import { Refused } from "../../simulators/qq-rules.ts";
import { fakeClock, until } from "../../support/clock.ts";
import { prompt, reasons } from "../../support/flows.ts";
import { startWorld } from "../../support/world.ts";
import { ALWAYS, GROUP, MEMBER, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();
// The clock jumps, which no heartbeat's answer can keep up with.
const PATIENT = { grace_seconds: 100_000 };

async function qqWorld({ settings, rules } = {}) {
  let clock = fakeClock();
  const qq = keep(qqSimulator({ now: () => clock.now(), ...rules }));
  const access = { agent: "assistant", admins: [MIRA], allow_groups: [GROUP] };
  const world = await startWorld({
    config: { channels: { qq: { type: "qq", ...qq.settings, ...access, ...PATIENT, ...settings } } },
  });
  clock = world.clock;
  const reaches = (state) => until(() => world.health("qq").state === state, `the channel to be ${state}`);
  await until(() => world.health("qq").state !== "starting");
  const say = (text, fields?) => qq.say({ from: MIRA, text, ...fields });
  const inGroup = (text, fields?) => qq.say({ from: MEMBER, group: GROUP, text, ...fields });
  /** The chat's messages, once it has `count` of them and all work has ended. */
  async function shown(chat, count) {
    await until(() => qq.messages(chat).length >= count, `${count} message(s)`);
    await world.quiet();
    return qq.messages(chat);
  }
  return { world, qq, reaches, say, inGroup, shown };
}

/** A private answer whose first words are in view. */
async function streaming({ world, qq, say }, words) {
  const model = await answering(world, () => say("hi"));
  await world.clock.advance(SECOND);
  await until(() => qq.typing(MIRA));
  await model.write(words);
  await world.advanceUntil(() => qq.callsTo("stream_messages").length > 0, { stepMs: 50 });
  return model;
}

test("D4, D2: a restart resumes, answers what came meanwhile, and knows a message that comes again", async () => {
  const { world, qq, say, shown } = await qqWorld();
  const first = say("one");
  await shown(MIRA, 1);
  await world.crash(() => say("two"));
  await shown(MIRA, 2);
  qq.redeliver(first);
  say("one");
  expect((await shown(MIRA, 3)).map(({ text }) => text)).toEqual(["re: one", "re: two", "re: one"]);
  expect(reasons(world).filter((reason) => reason === "duplicate")).toHaveLength(1);
  expect(qq.gateway.received.map(({ op }) => op)).toEqual([2, 6]);
});

test("D4: a webhook is validated, and its retries start one turn", async () => {
  const { world, qq, say, shown } = await qqWorld({ settings: { mode: "webhook" } });
  expect(await qq.validate(world.webhookUrl("qq", "qq"))).toBe(true);
  qq.deliverTo(world.webhookUrl("qq", "qq"));
  const { event, taken } = say("one");
  expect(await Promise.all([taken, qq.push(event), qq.push(event)])).toEqual([true, true, true]);
  expect(await shown(MIRA, 1)).toMatchObject([{ text: "re: one" }]);
  expect(world.model.requests).toHaveLength(1);
});

test.each([
  ["our count", {}, [40034105]],
  ["QQ's word", { group_reply_minutes: 60 }, [40034005, 40034105]],
])("D7: a group's window closes by %s, and the answer is held until she writes", async (_, settings, refusals) => {
  const { world, qq, inGroup, shown } = await qqWorld({ settings });
  const model = await answering(world, () => inGroup("slow one"));
  await world.clock.advance(5 * MINUTE);
  await model.write("late");
  await model.end();
  await until(() => states(world).includes("held"));
  expect(qq.callsTo("messages").map(({ refused }) => refused)).toEqual(refusals);
  await world.crash();
  const { id } = inGroup("hello?");
  expect(await shown(GROUP, 2)).toMatchObject([
    { text: "late", replyTo: id, sequence: 1 },
    { text: "re: hello?", replyTo: id, sequence: 2 },
  ]);
});

test("D7: where proactive sends are allowed, a late answer goes as one", async () => {
  const { world, inGroup, shown } = await qqWorld({ rules: { proactive: true } });
  inGroup("old", { at: world.clock.now() - 6 * MINUTE });
  expect(await shown(GROUP, 1)).toMatchObject([{ text: "re: old", replyTo: undefined }]);
});

test("D7, D5: a reply keeps its message and its number over a restart", async () => {
  const { world, qq, inGroup, shown } = await qqWorld();
  qq.fail("messages", "apply-then-hang");
  const { id } = inGroup("hi");
  await until(() => qq.messages(GROUP).length === 1);
  await world.crash();
  await until(() => states(world).join() === "sent");
  expect(await shown(GROUP, 1)).toMatchObject([{ text: "re: hi", replyTo: id, sequence: 1 }]);
  expect(qq.callsTo("messages").map(({ refused }) => refused)).toEqual([undefined, 40054005]);
});

/** The group's texts, once its one answer counts as sent. */
async function delivered({ world, qq }) {
  await world.advanceUntil(() => states(world).join() === "sent", { stepMs: 200 });
  return qq.messages(GROUP).map(({ text }) => text);
}

test.each([{ status: 429, code: 100001 }, { status: 502, html: true }, "reset", "apply-then-reset", "apply-then-hang"])(
  "D5: a repaired reply that meets %j shows once",
  async (fault) => {
    const flow = await qqWorld({ rules: { links: false } });
    const { world, qq } = flow;
    qq.fail("messages", fault, { when: (body) => body.msg_seq > 10_000 });
    world.model.next(() => "See https://example.test");
    flow.inGroup("where?");
    await until(() => qq.callsTo("messages").length >= 3);
    if (fault === "apply-then-hang") await world.crash();
    expect(await delivered(flow)).toEqual([expect.stringMatching(/^See https:..example。test$/)]);
  },
);

test("D5: a refused number is no delivery after a restart either", async () => {
  const flow = await qqWorld({ rules: { links: false } });
  flow.qq.fail("messages", "reset", { when: (body) => body.msg_seq > 10_000 });
  flow.world.model.next(() => "See https://example.test");
  flow.inGroup("where?");
  await until(() => flow.qq.callsTo("messages").length === 3);
  await flow.world.crash();
  expect(await delivered(flow)).toEqual(["See https://example。test"]);
});

test.each([
  ["a first try", false],
  ["the repeat of an unanswered one", true],
])("D5: a busy QQ that uses up the number of %s loses nothing", async (_, unanswered) => {
  const flow = await qqWorld();
  if (unanswered) flow.qq.fail("messages", "reset");
  let refusals = 1;
  // This rule is read after the number has been taken.
  Object.defineProperty(flow.qq.rules, "markdown", {
    get() {
      if (refusals-- > 0) throw new Refused(50002, 500);
      return true;
    },
  });
  flow.inGroup("hi");
  const [text] = await delivered(flow);
  expect([text.endsWith("re: hi"), text.startsWith(en.possibleRepeat)]).toEqual([true, unanswered]);
});

test("D7: an answer over the proactive rate is held, until a message addresses the bot", async () => {
  const { world, qq, inGroup, shown } = await qqWorld({ rules: { proactive: true, receiveAll: true } });
  qq.fail("messages", { status: 429, code: 40034100 });
  inGroup("old", { at: world.clock.now() - 6 * MINUTE });
  await until(() => states(world).includes("held"));
  inGroup("chatter", { mention: false });
  const { id } = inGroup("hello?");
  expect(await shown(GROUP, 2)).toMatchObject([{ text: "re: old", replyTo: id }, { text: "re: hello?" }]);
});

test.each([
  [40054016, "held"],
  [11254, "held"],
  [11265, "held"],
  [11298, "held"],
  [11253, "failed"],
])("L4: a send refused with %d is %s, an admin is told, and the channel goes on", async (code, state) => {
  const { world, qq, inGroup } = await qqWorld();
  let barred = true;
  qq.fail("messages", { status: 400, code }, { ...ALWAYS, when: () => barred });
  inGroup("one");
  await until(() => states(world).includes(state));
  await until(() => world.platform.sent.some(({ text }) => text.includes("QQ refuses the bot")));
  expect(world.health("qq").state).toBe("healthy");
  barred = false;
  inGroup("two");
  await until(() => qq.messages(GROUP).at(-1)?.text === "re: two");
  expect(qq.messages(GROUP)).toHaveLength(state === "held" ? 2 : 1);
});

test("the gateway and the API go through the channel's proxy", async () => {
  const heads = [];
  const proxy = createServer((client) => {
    client.on("error", () => {});
    client.once("data", (head) => {
      const [line, port] = /^\w+ (?:http:..)?127\.0\.0\.1:(\d+)\S*/.exec(head);
      heads.push(line);
      const server = connect(port, "127.0.0.1").on("error", () => {});
      if (line.startsWith("CONNECT")) client.write("HTTP/1.1 200 OK\r\n\r\n");
      else server.write(head);
      client
        .on("data", (bytes) => heads.push(String(bytes)))
        .pipe(server)
        .pipe(client);
    });
  }).listen(0, "127.0.0.1");
  keep({ stop: () => proxy.close() });
  const { qq, say, shown } = await qqWorld({ settings: { proxy: `http://127.0.0.1:${proxy.address().port}` } });
  say("hi");
  await shown(MIRA, 1);
  const paths = ["/app/getAppAccessToken", "/gateway", `/v2/users/${MIRA}/messages`];
  for (const seen of [`CONNECT ${new URL(qq.gateway.url).host}`, ...paths]) expect(heads.join()).toContain(seen);
});

test("D8: typing, a stream and an answer's parts share four numbers, and her next message allows the rest", async () => {
  const flow = await qqWorld({ settings: { max_characters: 200 } });
  const { world, say, shown } = flow;
  const parts = ["a", "b", "c", "d", "e"].map((letter) => `Part ${letter.repeat(70)}`);
  const model = await streaming(flow, "Part");
  await model.write(parts.join("\n\n").slice("Part".length));
  await model.end();
  await until(() => states(world).join() === "sent,sent,sent,held,held");
  say("more");
  expect((await shown(MIRA, 6)).map(({ text, sequence, format }) => [text, sequence, format])).toEqual([
    [parts[0], 2, "stream"],
    [parts[1], 3, "markdown"],
    [parts[2], 4, "markdown"],
    [parts[3], 1, "markdown"],
    [parts[4], 2, "markdown"],
    ["re: more", 3, "markdown"],
  ]);
});

test.each([
  ["goes on", "The answer is **4**", [{ text: "The answer is 4", open: false }]],
  ["begins otherwise", "Four", [{ text: "The answer …", open: false }, { text: "Four" }]],
])("a restart closes an open stream when the new answer %s", async (_, answer, expected) => {
  const flow = await qqWorld();
  const { world, shown } = flow;
  await streaming(flow, "The answer");
  await until(() => world.app.store.get("SELECT 1 FROM drafts WHERE handle IS NOT NULL"));
  await world.crash(() => world.model.next(() => answer));
  expect(await shown(MIRA, expected.length)).toMatchObject(expected);
});

test.each([
  ["streams", "markdown"],
  ["markdown", "text"],
])("S3: a bot with no right to %s answers all the same", async (rule, format) => {
  const flow = await qqWorld({ rules: { [rule]: false } });
  const model = await streaming(flow, "The answer");
  await model.write(" is **4**");
  await model.end();
  expect(await flow.shown(MIRA, 1)).toMatchObject([{ text: "The answer is 4", format }]);
});

test("S3: an answer whose link is refused arrives defanged", async () => {
  const { world, inGroup, shown } = await qqWorld({ rules: { links: false } });
  world.model.next(() => "See [this](https://example.test/a)");
  inGroup("where?");
  expect(await shown(GROUP, 1)).toMatchObject([{ text: "See this (https://example。test/a)" }]);
});

test("G1: where a group sends everything, a mention and a quote of the bot are answered", async () => {
  const { world, inGroup, shown } = await qqWorld({ rules: { receiveAll: true } });
  inGroup("chatter", { mention: false });
  inGroup("one");
  const [{ index }] = await shown(GROUP, 1);
  inGroup("sure?", { mention: false, message_scene: { ext: [`ref_msg_idx=${index}`] } });
  await shown(GROUP, 2);
  expect([world.model.requests.length, prompt(world)]).toEqual([2, expect.stringContaining("sure?")]);
});

test("L1: a quiet connection is left alone, and one that stops answering heartbeats is resumed", async () => {
  const { world, qq, reaches, say, shown } = await qqWorld({ settings: { grace_seconds: 15 } });
  const greetings = () => qq.gateway.received.map(({ op }) => op).filter((op) => op !== 1);
  for (let beat = 0; beat < 5; beat++) {
    await world.clock.advance(45 * SECOND);
    await until(() => world.clock.pending().includes(105 * SECOND), "the heartbeat's answer");
  }
  expect(greetings()).toEqual([2]);
  qq.rules.answersHeartbeats = false;
  await world.clock.advance(105 * SECOND);
  await reaches("retrying");
  say("still there?");
  await world.advanceUntil(() => greetings().length === 2, { stepMs: 50 });
  expect(await shown(MIRA, 1)).toMatchObject([{ text: "re: still there?" }]);
  expect(greetings()).toEqual([2, 6]);
});

test("L4: a refused intent parks the channel and tells an admin, and the cure needs no restart", async () => {
  const { world, qq, reaches } = await qqWorld({ rules: { grantedIntents: 1 << 25 } });
  expect(world.health("qq")).toMatchObject({ state: "parked", cure: expect.stringContaining("intents = 33554432") });
  await until(() => world.platform.sent.some(({ text }) => text.includes("close 4014")));
  await world.clock.advance(MINUTE);
  await atRest(world);
  expect(qq.gateway.received).toHaveLength(1);
  await world.configure({ channels: { qq: { intents: 33554432 } } });
  await reaches("healthy");
});

test("L4: a secret that was reset parks the channel, and the answer waits for the cure", async () => {
  const { world, qq, reaches, say, shown } = await qqWorld();
  qq.revoke();
  say("hi");
  await reaches("parked");
  expect(world.health("qq").cure).toContain("app_secret");
  qq.revoke(false);
  await world.configure({ channels: { qq: { typing: false } } });
  await reaches("healthy");
  await world.advanceUntil(() => qq.messages(MIRA).length > 0, { stepMs: 50 });
  expect(await shown(MIRA, 1)).toMatchObject([{ text: "re: hi" }]);
  expect(world.logs.join()).not.toContain(qq.secret);
});

test("other intents need a new session", async () => {
  const { world, qq, reaches } = await qqWorld();
  await world.configure({ channels: { qq: { intents: 1 << 25 } } });
  await reaches("healthy");
  expect(qq.gateway.received.map(({ d }) => d.intents)).toEqual([100663296, 1 << 25]);
});

test("200 reloads leave one connection and no more timers, and another bot untouched", async () => {
  const { world, qq, reaches, say, shown } = await qqWorld();
  const other = keep(qqSimulator({ now: world.clock.now, appId: "102000002" }));
  await world.configure({ channels: { other: { type: "qq", ...other.settings, agent: "assistant" } } });
  await until(() => world.health("other").state === "healthy");
  const timers = world.clock.pending().length;
  for (let round = 0; round < 200; round++) {
    await world.configure({ channels: { qq: { max_characters: 1000 + round } } });
    await reaches("healthy");
  }
  await until(() => qq.gateway.connections() === 1);
  expect(world.clock.pending().length).toBeLessThanOrEqual(timers);
  expect([other.gateway.received.length, qq.callsTo("gateway").length]).toEqual([1, 1]);
  say("hi");
  expect(await shown(MIRA, 1)).toMatchObject([{ text: "re: hi" }]);
}, 60_000);
