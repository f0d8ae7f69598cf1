import { describe, expect, spyOn, test } from "bun:test";
import { readdirSync } from "node:fs";
import { connect as connectTcp, createServer } from "node:net";
import { adapterRig, failure, never, stoppedAfterEach, until } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { sealed } from "../../simulators/lark-events.ts";
import { definition, GROUP, larkRig, MIRA, TO_MIRA } from "./rig.ts";

const keep = stoppedAfterEach();
const FIXTURES = new URL("../../../fixtures/lark/", import.meta.url);

test.each(readdirSync(FIXTURES))("the fixture %s is translated", async (name) => {
  const { settings, payload, events } = await Bun.file(new URL(name, FIXTURES)).json();
  const rig = keep(await adapterRig(definition, { ...definition.sample, ...settings }));
  expect(rig.adapter.translate(payload)).toStrictEqual(events);
});

describe("the long connection", () => {
  test("fragments that come out of order, cut inside characters, are one message", async () => {
    const { lark, rig, connect } = await larkRig(keep);
    await connect();
    const text = "茶".repeat(500);
    lark.say({ from: MIRA, text, fragments: 17 });
    expect(await rig.take()).toMatchObject([{ parts: [{ text }] }]);
    await until(() => lark.events.pending() === 0);
  });

  test("broken frames are skipped, and neither they nor the ticket reach a log", async () => {
    const { lark, rig, connect } = await larkRig(keep);
    await connect();
    lark.events.raw(Buffer.from("locker-4417"));
    lark.events.raw({ headers: { type: "event", message_id: "a" } });
    lark.events.raw({ headers: { type: "event", message_id: "b", sum: 4e9, seq: 0 } });
    lark.events.raw({ headers: { type: "event", message_id: "c", sum: 1, seq: 0 }, payload: "locker-4417" });
    const { id } = lark.say({ from: MIRA, text: "next" });
    expect(await rig.take()).toMatchObject([{ id }]);
    await until(() => rig.logs.length >= 4);
    expect(rig.logs).toEqual(Array(4).fill({ level: "warn", message: "Skipped a frame that cannot be understood" }));
  });

  test.each(["event", "card"])("a press in a frame of type %s returns to the button's thread", async (type) => {
    const { lark, rig, connect, send } = await larkRig(keep);
    await connect();
    const root = lark.say({ from: MIRA, group: GROUP, text: "unheard" });
    lark.say({ from: MIRA, group: GROUP, text: "go", mention: true, inThreadOf: root.id });
    const [{ conversation }] = await rig.take();
    await send("Run it?", { buttons: [{ label: "Yes", value: "/approve 7" }] }, { conversation });
    lark.press(lark.messages(GROUP)[0], "Yes", "ou_teo", { type });
    const [press] = await rig.take();
    expect(press).toMatchObject({ type: "button", conversation, sender: { id: "ou_teo" }, value: "/approve 7" });
    await send("Done", { quote: true }, { conversation, inReplyTo: press });
    expect(lark.messages(GROUP).map(({ thread }) => thread)).toEqual([root.thread, root.thread]);
    await until(() => lark.events.pending() === 0);
  });

  test.each([
    [120, { PingInterval: 300 }, 120, 300],
    [120, {}, 120, 120],
    [120, null, 120, 120],
    [1e7, { PingInterval: 0.001 }, 3600, 1],
    [0.001, { PingInterval: 1e7 }, 1, 3600],
  ])(
    "L1: told %d s and then %j, it expects a pong in %d s and then in %d s",
    async (pingSeconds, pong, first, then) => {
      const { lark, connect } = await larkRig(keep, { pingSeconds });
      lark.events.pong = JSON.stringify(pong);
      const { promises } = await connect();
      await until(() => promises.length > 1);
      lark.say({ from: MIRA, text: "hi" });
      await until(() => lark.events.pending() === 0);
      expect([promises[0], promises.at(-1)]).toEqual([first, then].map((seconds) => (seconds + 15) * 1000));
    },
  );

  test("the SDK's own timer gets the bounded interval, so no storm of pings starts", async () => {
    const timers = spyOn(globalThis, "setTimeout");
    keep({ stop: () => timers.mockRestore() });
    const { lark, connect } = await larkRig(keep, { pingSeconds: 0.001 });
    lark.events.pong = JSON.stringify({ PingInterval: 1e7 });
    await connect();
    await until(() => lark.events.pings >= 2);
    const delays = timers.mock.calls.filter(([action]) => action.name.includes("pingLoop")).map(([, ms]) => ms);
    expect(delays).toEqual([1000, 3_600_000]);
  });

  test("a message that is being stored when the connection is ended is still acknowledged", async () => {
    const { lark, rig, connect } = await larkRig(keep);
    const connection = await connect();
    rig.store = async () => {
      connection.abort();
      await Bun.sleep(5);
    };
    lark.say({ from: MIRA, text: "late" });
    await connection.ended;
    await until(() => lark.events.connections() === 0);
    expect(lark.events.pending()).toBe(0);
  });

  test("a drop and a refused upgrade end the connection, and the SDK tries nothing itself", async () => {
    const { lark, rig, connect } = await larkRig(keep);
    const connection = await connect();
    lark.events.disconnect();
    expect(await connection.ended).toMatchObject({ next: "retry", message: "the long connection was closed" });
    lark.events.refusesUpgrades = true;
    expect(await rig.connect().ended).toMatchObject({ next: "retry", message: expect.stringContaining("opened") });
    expect([lark.callsTo("discover").length, lark.events.opened]).toEqual([2, 1]);
  });

  test.each([
    [1, "retry"],
    [1000040343, "retry"],
    [1000040350, "retry"],
    [403, "login"],
    [514, "login"],
  ])("L4: discovery's code %d means %s", async (code, next) => {
    const { lark, rig } = await larkRig(keep);
    lark.fail("discover", { status: 200, code });
    expect(await rig.connect().ended).toMatchObject({ next, message: expect.stringContaining(String(code)) });
  });

  test("it goes through the channel's proxy", async () => {
    const { lark, rig, clock } = await larkRig(keep);
    const tunnels = [];
    const proxy = createServer((client) => {
      client.on("error", () => {});
      client.once("data", (head) => {
        const port = /^CONNECT 127\.0\.0\.1:(\d+)/.exec(head)[1];
        tunnels.push(port);
        const server = connectTcp(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
        client.pipe(server.on("error", () => {})).pipe(client);
      });
    }).listen(0, "127.0.0.1");
    keep({ stop: () => proxy.close() });
    const adapter = (await definition.load())(
      { ...rig.settings, bot_open_id: lark.bot },
      { clock, fetch: channelFetch(""), proxyFor: () => `http://127.0.0.1:${proxy.address().port}` },
    );
    const life = new AbortController();
    await adapter.listen({ signal: life.signal, alive: () => life.abort() });
    expect([tunnels.length, lark.events.opened]).toEqual([1, 1]);
  });

  test("the bot's id is asked for once in the app's life", async () => {
    const { lark, connect, build } = await larkRig(keep, { storage: new Map() });
    await connect();
    await (await build()).connect().ready();
    expect(lark.metered).toBe(1);
  });
});

describe("the webhook", () => {
  const webhookRig = () => larkRig(keep, { settings: { mode: "webhook" } });
  const post = (rig, request) => fetch(rig.url, { ...request, proxy: false });

  test("it decrypts the maker's example", async () => {
    const { adapter } = await webhookRig();
    const body = Buffer.from('{"encrypt":"P37w+VZImNgPEO1RBhJ6RtKl7n6zymIbEG1pReEzghk="}');
    expect(Buffer.from(adapter.webhook.decode(body, "test key")).toString()).toBe("hello world");
  });

  test("the signature is over the bytes as they came", async () => {
    const { lark, rig } = await webhookRig();
    const event = lark.envelope("im.chat.member.bot.added_v1", { chat_id: GROUP });
    expect((await post(rig, sealed(event, lark.encryptKey, { space: " " }))).status).toBe(200);
    expect(rig.events).toMatchObject([{ type: "member", member: { id: lark.bot } }]);
    expect((await post(rig, sealed("not JSON", lark.encryptKey))).status).toBe(400);
  });

  test("A3: only a challenge under the right key is answered", async () => {
    const { lark, rig } = await webhookRig();
    const check = { type: "url_verification", challenge: "c1", token: "t" };
    const answer = await post(rig, sealed(check, lark.encryptKey, { signed: false }));
    expect(await answer.json()).toEqual({ challenge: "c1" });
    expect((await post(rig, sealed(check, "another key", { signed: false }))).status).toBe(401);
    expect((await post(rig, { method: "POST", body: JSON.stringify(check) })).status).toBe(401);
  });
});

describe("what a message refers to", () => {
  test("images and voice are downloaded as streams, each under its own type", async () => {
    const { lark, rig, adapter, connect } = await larkRig(keep);
    await connect();
    lark.say({ from: MIRA, type: "image", content: { image_key: "img_1" }, files: { img_1: "pixels" } });
    lark.say({ from: MIRA, type: "audio", content: { file_key: "file_1" }, files: { file_1: '{"code":1}' } });
    lark.say({ from: MIRA, type: "file", content: { file_key: "../../x" } });
    const [image, voice, missing] = (await rig.take(3)).map(({ parts }) => parts[0].source.reference);
    const read = async (reference) => new Response(await adapter.download(reference, never)).text();
    expect([await read(image), await read(voice)]).toEqual(["pixels", '{"code":1}']);
    expect(await failure(read(missing))).toMatchObject({ next: "fatal", code: 234003 });
  });

  test("G3: a quoted message is fetched with its sender, unless it was recalled", async () => {
    const { lark, adapter, send } = await larkRig(keep);
    const quote = (id) => adapter.fetchQuote(TO_MIRA.conversation, id, never);
    const said = lark.say({ from: "ou_teo", group: GROUP, text: "the train is at 7:40", mention: true });
    const parts = [{ type: "text", text: "the train is at 7:40" }];
    expect(await quote(said.id)).toEqual({ id: said.id, sender: { id: "ou_teo" }, parts });
    const own = await send("mine", { format: "plain" });
    expect(await quote(own.id)).toMatchObject({ sender: { id: lark.bot, role: "self" }, parts: [{ text: "mine" }] });
    said.recalled = true;
    expect(await quote(said.id)).toBeUndefined();
  });
});
