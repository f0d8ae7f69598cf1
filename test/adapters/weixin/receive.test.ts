import { expect, test } from "bun:test";
import { PlatformError } from "../../../src/contract/index.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { settle, until } from "../../support/clock.ts";
import { weixinRigs } from "./rig.ts";

const { build, connected } = weixinRigs();
const cursors = (wx) => wx.callsTo("getupdates").map(({ get_updates_buf }) => get_updates_buf);

test("L1: life is proved before a quiet first poll ends, and WeChat's own hold time is then promised", async () => {
  const { wx, rig, connection } = await connected();
  expect(connection.promises).toEqual([50_000]);
  await until(wx.polling);
  await rig.clock.advance(35_000);
  wx.timeOutPolls({ longpolling_timeout_ms: 60_000 });
  await until(() => connection.promises.length === 2);
  expect(connection.promises[1]).toBe(75_000);
});

test("L1: after a fault, a start that was heard proves nothing until the poll has been accepted too", async () => {
  const { wx, rig } = await build({ switches: { startChecksToken: false } });
  wx.fail("getupdates", { json: { ret: -1 } });
  expect(await rig.connect().ended).toMatchObject({ next: "retry", message: "WeChat refused getupdates: -1" });

  const second = rig.connect();
  await until(() => rig.clock.pending().length === 1);
  expect(second.promises).toEqual([]);
  await rig.clock.advance(5000);
  await second.ready();
});

test.each([[{ json: { ret: -1 } }], [{ status: 404 }]])("a refused notifystart is only logged: %j", async (fault) => {
  const { wx, rig } = await build();
  wx.fail("msg/notifystart", fault);
  const connection = rig.connect();
  await until(() => rig.clock.pending().length === 1);
  await rig.clock.advance(5000);
  await connection.ready();
  expect(rig.logs.map(({ level }) => level)).toEqual(["debug"]);
});

test.each([["hang"], [{ status: 502 }]])(
  "L1: with %j for notifystart, only a poll's answer proves life",
  async (fault) => {
    const { wx, rig } = await build();
    wx.fail("msg/notifystart", fault);
    const connection = rig.connect();
    await until(() => wx.polling() && (fault === "hang" || rig.logs.length > 0));
    await rig.clock.advance(20_000);
    expect(connection.promises).toEqual([]);
    wx.timeOutPolls();
    await connection.ready();
  },
);

test.each([
  [{ json: { ret: -14 } }, "login"],
  [{ json: { ret: 0, errcode: -14 } }, "login"],
  [{ status: 401 }, "login"],
  [{ json: { ret: -2 } }, "retry"],
  [{ json: "no object" }, "retry"],
  [{ status: 200 }, "retry"],
  [{ status: 503 }, "retry"],
  ["reset", "retry"],
])("a poll that gets %j says %s", async (fault, next) => {
  const { wx, rig } = await build();
  wx.fail("getupdates", fault);
  expect(await rig.connect().ended).toMatchObject({ next });
  expect(rig.clock.pending()).toEqual([]);
});

test("an empty cursor keeps the last one, and an instant empty answer is not asked for again at once", async () => {
  const { wx, rig, hear } = await connected();
  await hear();
  await until(wx.polling);
  wx.timeOutPolls();
  await until(() => rig.clock.pending().length === 1);
  expect(cursors(wx)).toHaveLength(2);
  await rig.clock.advance(1000);
  await until(wx.polling);
  expect(cursors(wx)).toEqual(["", expect.stringMatching(/\.1$/), cursors(wx)[1]]);
});

/** A fetch whose poll has begun to be answered, with a body that the test finishes. */
function slowPoll() {
  const poll = { body: undefined };
  const fetch = async (url, { signal }) => {
    if (!url.endsWith("getupdates")) return Response.json({});
    signal.addEventListener("abort", () => poll.body.error(signal.reason));
    return new Response(new ReadableStream({ start: (body) => Object.assign(poll, { body }) }));
  };
  return { poll, fetch };
}

test("D2: an answer that has begun to arrive is stored, though the signal has ended", async () => {
  const { poll, fetch } = slowPoll();
  const { rig, connection } = await connected({ fetch });
  connection.abort();
  await until(() => rig.clock.pending().length === 1);
  const msgs = [{ message_id: 5, from_user_id: MIRA, item_list: [{ type: 1, text_item: { text: "last" } }] }];
  poll.body.enqueue(new TextEncoder().encode(JSON.stringify({ msgs, get_updates_buf: "next" })));
  poll.body.close();
  await connection.ended;
  expect(rig.events).toMatchObject([{ id: "5" }]);
  expect(rig.clock.pending()).toEqual([]);
});

test("an answer that never ends does not hold up a stop", async () => {
  const { rig, connection } = await connected({ fetch: slowPoll().fetch });
  const reason = new Error("stopping");
  connection.abort(reason);
  await until(() => rig.clock.pending().length === 1);
  await rig.clock.advance(1500);
  expect(await connection.ended).toBe(reason);
});

test("R3: what a full disk refused is stored later, with its cursor, though WeChat never offers it again", async () => {
  const { wx, rig, connection } = await connected();
  rig.store = () => Promise.reject(new Error("disk full"));
  const { id } = wx.say({ text: "keep me" });
  await connection.ended;
  expect(await rig.connect().ended).toMatchObject({ message: "disk full" });
  expect(cursors(wx)).toEqual([""]);

  rig.store = async () => undefined;
  rig.connect();
  expect(await rig.take()).toMatchObject([{ id }]);
  await until(() => wx.pending() === 0 && wx.polling());
  expect(cursors(wx)).toEqual(["", expect.stringMatching(/\.1$/)]);
});

test("200 reconnects leave one poll and no timer", async () => {
  const { wx, rig } = await build();
  for (let round = 1; round <= 200; round++) {
    const connection = rig.connect();
    await until(() => cursors(wx).length === round);
    connection.abort(round % 2 ? new PlatformError("retry", "silent") : undefined);
    await connection.ended;
  }
  await rig.connect().ready();
  await until(() => cursors(wx).length === 201 && wx.polling() === 1);
  await settle();
  expect(rig.clock.pending()).toEqual([]);
});
