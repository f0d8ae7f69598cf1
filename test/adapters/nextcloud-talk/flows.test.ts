import { expect, test } from "bun:test";
import { stoppedAfterEach, until } from "../../../kit/index.ts";
import { nextcloudTalkSimulator, visible } from "../../simulators/nextcloud-talk.ts";
import { finish, prompt, reasons } from "../../support/flows.ts";
import { loopbackProxy } from "../../support/loopback-proxy.ts";
import { startWorld } from "../../support/world.ts";
import { OTHER_ROOM, ROOM } from "./rig.ts";

const keep = stoppedAfterEach();

async function talkWorld({ channel = {}, config = {}, server = {} } = {}) {
  const talk = keep(nextcloudTalkSimulator(server));
  const table = { type: "nextcloud-talk", base_url: talk.url, secret: talk.secret, agent: "assistant" };
  const channels = { talk: { ...table, allow_groups: [ROOM, OTHER_ROOM], ...channel } };
  const world = await startWorld({ config: { channels, ...config } });
  const point = () => talk.deliverTo(world.webhookUrl("nextcloud-talk", "talk"));
  point();
  async function say(message) {
    const said = talk.say(message);
    expect(await said.status).toBe(200);
    await world.quiet();
    return said;
  }
  return { talk, world, point, say, shown: (chat?) => talk.replies(chat).map(({ text }) => visible(text)) };
}

test("D1: the caller has its 200 before the model answers, 90 s later, with a reaction meanwhile", async () => {
  const { talk, world, shown } = await talkWorld();
  const held = world.model.hold();
  const said = talk.say({ text: "@Turnpike hello" });
  expect(await said.status).toBe(200);
  const stream = await held;
  await world.clock.advance(1000);
  await until(() => talk.reactions(said).includes("👀"));
  await world.clock.advance(89_000);
  expect(shown()).toEqual([]);
  finish(stream, "Hello, Mira");
  await until(() => shown().length > 0 && talk.reactions(said).length === 0);
  expect(talk.replies()).toMatchObject([{ text: "Hello, Mira", replyTo: Number(said.id) }]);
});

test("D4: a request repeated after 15 s, and after a restart 6 h later, starts no turn", async () => {
  const { talk, world, point, say, shown } = await talkWorld();
  const { request } = await say({ text: "@Turnpike hello" });
  await world.clock.advance(15_000);
  expect(await talk.post(request)).toBe(200);
  await world.crash(() => world.clock.advance(6 * 3_600_000));
  point();
  expect(await talk.post(talk.signed(request.body))).toBe(200);
  await say({ text: "@Turnpike hello" });
  expect([shown(), world.model.requests.length]).toEqual([["re: hello", "re: hello"], 2]);
});

test("D11: quotes, newlines and Chinese are accepted, at the configured server and no other", async () => {
  const { talk, world, shown } = await talkWorld();
  const other = keep(nextcloudTalkSimulator());
  const answer = 'She said "你好" ☕\nand a\\b / c';
  world.model.next(() => answer);
  talk.room(ROOM).enabled = false;
  const { request } = talk.say({ text: "@Turnpike hello" });
  talk.room(ROOM).enabled = true;
  await talk.post({ ...request, headers: { ...request.headers, "x-nextcloud-talk-backend": other.url } });
  await world.quiet();
  expect([shown(), other.counts.calls]).toEqual([[answer], 0]);
});

test.each([
  ["another secret", "x".repeat(40)],
  ["no secret", ""],
])("A3: a channel with %s refuses the request and stores nothing", async (_, secret) => {
  const { talk, world } = await talkWorld({ channel: { secret } });
  expect(await talk.say({ text: "@Turnpike hello" }).status).toBe(401);
  expect([world.trace({ channel: "talk" }), world.model.requests]).toEqual([[], []]);
});

test("G1, G3: chatter is heard, a reply to the bot is answered, and the bot's echo is not", async () => {
  const { talk, world, say, shown } = await talkWorld({ server: { echoes: true } });
  await say({ text: "the train is at 7:40" });
  await say({ text: "Turnpike, when?" });
  await say({ text: "sure?", replyTo: talk.replies()[0].id });
  await until(() => talk.counts.pending === 0);
  expect(shown()).toEqual(["re: when?", "re: sure?"]);
  expect(prompt(world)).toContain("7:40");
  expect(reasons(world)).toContain("own-message");
});

test('with respond = "always", a room of one needs no name', async () => {
  const links = [{ channel: "talk", chat: ROOM, agent: "assistant", respond: "always" }];
  const { say, shown } = await talkWorld({ config: { links } });
  await say({ text: "hello" });
  await say({ text: "hello", chat: OTHER_ROOM });
  expect([shown(), shown(OTHER_ROOM)]).toEqual([["re: hello"], []]);
});

test("D6, L4: a room that answers 401 fails visibly and once, and the others go on", async () => {
  const { talk, world, say, shown } = await talkWorld();
  world.model.next(() => {
    talk.room(OTHER_ROOM).enabled = false;
    return "too late";
  });
  await say({ text: "@Turnpike hello", chat: OTHER_ROOM });
  await world.clock.advance(3_600_000);
  await say({ text: "@Turnpike hello" });
  expect(world.trace({ chat: OTHER_ROOM })[0].deliveries).toMatchObject([
    { state: "failed", attempts: 1, detail: expect.stringContaining("Enable the bot") },
  ]);
  expect([shown(), talk.counts.refused]).toEqual([["re: hello"], 1]);
  expect(world.health("talk").state).not.toBe("parked");
});

test("a document reaches the model through the account", async () => {
  const { talk, world, say } = await talkWorld();
  await world.configure({ channels: { talk: talk.account } });
  const file = { name: "note.txt", mimetype: "text/plain", bytes: Buffer.from("platform nine") };
  await say({ text: "@Turnpike read this", file });
  expect(prompt(world)).toContain("platform nine");
});

test("200 reloads leave no timer, and a channel that answers", async () => {
  const { world, say, shown } = await talkWorld();
  const timers = world.clock.pending().length;
  for (let round = 1; round <= 200; round++) await world.configure({ channels: { talk: { prefix: `!${round}` } } });
  expect(world.clock.pending()).toHaveLength(timers);
  await say({ text: "!200 hello" });
  expect(shown()).toEqual(["re: hello"]);
}, 30_000);

test("answers go through the channel's proxy", async () => {
  const proxy = keep(loopbackProxy());
  const { say, shown } = await talkWorld({ channel: { proxy: proxy.url } });
  await say({ text: "@Turnpike hello" });
  expect(shown()).toEqual(["re: hello"]);
  expect(proxy.paths.join()).toContain(`/bot/${ROOM}/message`);
});
