import { describe, expect, test } from "bun:test";
import { never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { until } from "../../support/clock.ts";
import { GROUP, MIRA, telegramRig, WEBHOOK } from "./rig.ts";

const keep = stoppedAfterEach();
const withCure = (next, cure) => ({ next, details: { cure: expect.stringContaining(cure) } });

test.each([
  ["poll", {}],
  ["webhook", WEBHOOK],
])("by %s, a button press is an event and is answered", async (_, settings) => {
  const { tg, rig, adapter } = await telegramRig(keep, settings);
  await rig.connect().ready();
  tg.say({ from: MIRA, chat: GROUP, thread: 12, text: "hi" });
  const [{ conversation }] = await rig.take();
  const message = await adapter.send(
    { conversation },
    outgoing("Go?", { buttons: [{ label: "Y", value: "y" }] }),
    never,
  );
  tg.press({ from: 5002, chat: GROUP, message, data: "y" });
  expect(await rig.take()).toMatchObject([{ type: "button", conversation, sender: { id: "5002" }, value: "y" }]);
  await until(() => tg.unansweredPresses() === 0);
});

describe("long poll", () => {
  test("L1: the first poll proves health at once, and every poll sends the filter", async () => {
    const { tg, rig, adapter, callsTo } = await telegramRig(keep, { poll_seconds: 20 });
    const connection = rig.connect();
    await until(tg.polling);
    expect(connection.promises).toEqual([35_000]);
    const allowed_updates = expect.arrayContaining(["message", "callback_query", "stopped_message_generation"]);
    expect(callsTo("getUpdates")).toEqual([
      { timeout: 0, allowed_updates },
      { timeout: 20, allowed_updates },
    ]);
    expect(tg.calls).toHaveLength(3);
    expect(adapter.botId).toBe(String(tg.bot.id));
  });

  test("a backlog arrives in order, and a new connection does not ask who the bot is again", async () => {
    const { tg, rig, callsTo } = await telegramRig(keep);
    const first = rig.connect();
    await until(tg.polling);
    first.abort();
    await until(() => !tg.polling());
    const ids = Array.from({ length: 250 }, () => String(tg.say({ from: MIRA, text: "hi" }).message_id));
    rig.connect();
    expect((await rig.take(250)).map(({ id }) => id)).toEqual(ids);
    expect(callsTo("getMe")).toHaveLength(1);
  });

  test.each([7000, 3])("an update is received when ids start again at %d", async (update_id) => {
    const { tg, rig, callsTo } = await telegramRig(keep);
    const message = tg.say({ from: MIRA, text: "before" });
    rig.connect();
    await until(tg.polling);
    tg.push({ update_id, message: { ...message, message_id: 99 } });
    expect(await rig.take(2)).toMatchObject([{}, { id: "99" }]);
    await until(() => tg.pending() === 0);
    expect(callsTo("getUpdates").at(-1).offset).toBe(update_id + 1);
  });

  test("a leftover webhook is removed, and what it had not delivered is kept", async () => {
    const { tg, rig } = await telegramRig(keep);
    await fetch(`${tg.url}/bot${tg.token}/setWebhook?url=https://old.example.test/hook`, { proxy: false });
    tg.say({ from: MIRA, text: "waiting" });
    rig.connect();
    expect(await rig.take()).toMatchObject([{ parts: [{ text: "waiting" }] }]);
    expect(tg.webhookUrl()).toBeUndefined();
  });

  test("another poller is reported with a cure", async () => {
    const { tg, rig, callsTo } = await telegramRig(keep);
    const connection = rig.connect();
    await until(tg.polling);
    (await telegramRig(keep, {}, { tg })).rig.connect();
    expect(await connection.ended).toMatchObject(withCure("retry", "Another program"));
    expect(callsTo("deleteWebhook")).toEqual([]);
  });

  test.each([
    ["reset", { next: "retry" }],
    [{ status: 502 }, { next: "retry", message: expect.stringContaining("502") }],
    [{ status: 403, html: true }, withCure("retry", "api_url")],
    [{ status: 200, html: true }, withCure("retry", "api_url")],
    [{ status: 404 }, withCure("login", "@BotFather")],
  ])("L2, L4: a poll that meets %j ends the connection", async (fault, expected) => {
    const { tg, rig } = await telegramRig(keep);
    tg.fail("getUpdates", fault);
    const connection = rig.connect();
    expect(await connection.ended).toMatchObject(expected);
    expect(connection.promises).toEqual([]);
  });
});

describe("webhook", () => {
  test("L1: deliveries that fail are reported, and health returns once they arrive", async () => {
    const { tg, rig } = await telegramRig(keep, WEBHOOK);
    const url = "https://bot.example.test/webhook";
    const info = async () => (await fetch(`${tg.url}/bot${tg.token}/getWebhookInfo`, { proxy: false })).json();
    const connection = rig.connect(url);
    await connection.ready();
    await rig.clock.advance(180_000);
    await until(() => connection.promises.length === 2);
    expect(connection.promises).toEqual([195_000, 195_000]);

    tg.say({ from: MIRA, text: "hi" });
    await until(async () => (await info()).result.last_error_date);
    await rig.clock.advance(100_000);
    expect(await rig.connect(url).ended).toMatchObject(withCure("retry", "public_url"));

    tg.routeWebhook(new URL(rig.url).origin);
    await until(() => tg.pending() === 0);
    await rig.connect(url).ready();
    expect(rig.events).toHaveLength(1);
  });

  test("a webhook that another program removed is reported", async () => {
    const { tg, rig } = await telegramRig(keep, WEBHOOK);
    const connection = rig.connect();
    await connection.ready();
    await (await telegramRig(keep, {}, { tg })).rig.connect().ready();
    await rig.clock.advance(180_000);
    expect(await connection.ended).toMatchObject(withCure("retry", "other program"));
  });

  test("an address that Telegram refuses needs the operator, unless its name is just not known yet", async () => {
    const { tg, rig } = await telegramRig(keep, WEBHOOK);
    expect(await rig.connect("http://bot.example.test/webhook").ended).toMatchObject(withCure("login", "HTTPS"));
    tg.fail("setWebhook", { status: 400, description: "Bad Request: bad webhook: Failed to resolve host" });
    expect(await rig.connect().ended).toMatchObject({ next: "retry" });
  });

  test("A3: nothing is registered without a secret", async () => {
    const { tg, rig } = await telegramRig(keep, { mode: "webhook" });
    expect(await rig.connect().ended).toMatchObject(withCure("login", "webhook_secret"));
    expect(tg.webhookUrl()).toBeUndefined();
  });

  const mention = JSON.stringify({
    update_id: 1,
    message: {
      message_id: 2,
      chat: { id: GROUP, type: "supergroup" },
      from: { id: MIRA },
      text: "@pike_bot hi",
      entities: [{ type: "mention", offset: 0, length: 9 }],
    },
  });

  test("after a restart, mentions are understood while the API is down", async () => {
    const storage = new Map();
    const { tg, rig } = await telegramRig(keep, WEBHOOK, { storage });
    await rig.connect().ready();
    tg.down();
    const { adapter } = await telegramRig(keep, WEBHOOK, { tg, storage });
    expect((await adapter.webhook.parse({ text: mention })).events).toMatchObject([{ addressee: "self" }]);
  });

  test("a request that comes before the bot's name is known waits a bounded time, and can be repeated", async () => {
    const { tg, rig, adapter, callsTo } = await telegramRig(keep, WEBHOOK);
    tg.fail("getMe", "hang");
    const parsing = adapter.webhook.parse({ text: mention }).catch((error) => error);
    await until(() => callsTo("getMe").length === 1);
    await rig.clock.advance(15_000);
    expect(await parsing).toMatchObject({ next: "retry" });
    expect((await adapter.webhook.parse({ text: mention })).events).toMatchObject([{ addressee: "self" }]);
  });
});
