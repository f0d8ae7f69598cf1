import { expect, spyOn, test } from "bun:test";
import { settle, stoppedAfterEach, until } from "../../../kit/index.ts";
import { dingtalkRig } from "./rig.ts";

const keep = stoppedAfterEach();

test("DingTalk's ping is answered with its own data", async () => {
  const { dt } = await dingtalkRig(keep);
  dt.stream.ping();
  expect(dt.stream.unacknowledged()).toBe(1);
  await until(() => dt.stream.unacknowledged() === 0);
});

test("L1: a quiet connection proves itself by heartbeats", async () => {
  const { dt, rig, connection } = await dingtalkRig(keep, { heartbeat_seconds: 20, grace_seconds: 5 });
  for (const beats of [1, 2, 3]) {
    await rig.clock.advance(20_000);
    await until(() => connection.promises.length > beats);
  }
  expect(connection.promises).toEqual(Array(4).fill(25_000));
  expect(dt.stream.counts.heartbeats).toBe(3);
});

test("L3: a message that is being stored when the disconnect is announced is still acknowledged", async () => {
  const { dt, rig, connection } = await dingtalkRig(keep);
  const stored = Promise.withResolvers();
  rig.store = () => stored.promise;
  dt.say({ text: "last words" });
  dt.stream.announceDisconnect();
  await until(() => rig.clock.pending().length === 0, "the heartbeat to stop");
  stored.resolve();
  expect(await connection.ended).toBeUndefined();
  await until(() => dt.stream.unacknowledged() === 0 && dt.stream.connections() === 0);
});

test("frames that cannot be understood are logged without their words, and skipped", async () => {
  const { dt, rig, hear } = await dingtalkRig(keep);
  const frames = [
    "4417{",
    "null",
    '{"type":"SYSTEM"}',
    '{"type":"CALLBACK","headers":{"topic":"error"}}',
    Buffer.of(255),
  ];
  for (const frame of frames) dt.stream.raw(frame);
  dt.stream.push("4417 is not JSON");
  expect((await hear({ text: "next" })).event.parts).toEqual([{ type: "text", text: "next" }]);
  expect(rig.logs.map(({ level }) => level)).toEqual(Array(6).fill("warn"));
  expect(JSON.stringify(rig.logs)).not.toContain("4417");
});

test("the SDK prints nothing and never reconnects, however a connection ends", async () => {
  const printers = ["log", "info", "warn", "error", "debug"].map((name) => spyOn(console, name));
  keep({ stop: () => printers.map((printer) => printer.mockRestore()) });
  const { dt, rig, connection } = await dingtalkRig(keep);
  dt.stream.raw('{"type":"CALLBACK","headers":{"topic":"/v1.0/im/bot/messages/get"},"data":"{}"}');
  await until(() => rig.logs.length > 0);
  dt.stream.drop();
  expect(await connection.ended).toMatchObject({ next: "retry" });

  dt.stream.refusesUpgrades = true;
  expect(await rig.connect().ended).toMatchObject({ next: "retry", message: "the Stream connection failed" });
  dt.stream.refusesUpgrades = false;

  dt.fail("open", "hang");
  const stopped = rig.connect();
  await until(() => dt.callsTo("open").length === 3);
  stopped.abort();
  await stopped.ended;
  await settle();

  expect([dt.stream.counts.opened, dt.stream.connections(), rig.clock.pending()]).toEqual([1, 0, []]);
  expect(printers.flatMap(({ mock }) => mock.calls)).toEqual([]);
});

test.each([
  [{ status: 503 }, "retry"],
  [{ status: 403 }, "retry"],
  [{ code: "system.busy", status: 500 }, "retry"],
  ["reset", "retry"],
  [{ answer: { endpoint: "file:///socket", ticket: "t" } }, "retry"],
  [{ code: "authFailed", status: 401 }, "login"],
  [{ code: "Forbidden.AccessDenied.IpNotInWhiteList", status: 403 }, "login"],
])("L4: a gateway that answers %j says %s", async (fault, next) => {
  const { dt, rig } = await dingtalkRig(keep);
  dt.fail("open", fault, { times: Number.POSITIVE_INFINITY });
  expect(await rig.connect().ended).toMatchObject({ next });
});

test("two apps in one process keep their own messages", async () => {
  const [first, second] = [await dingtalkRig(keep), await dingtalkRig(keep, {}, { clientId: "dingother" })];
  const { to } = await second.hear();
  expect([first.rig.events, to.conversation.kind]).toEqual([[], "private"]);
  expect([first.adapter.botId, second.adapter.botId]).toEqual(["dinginvented01", "dingother"]);
  expect(second.dt.callsTo("open")[0].subscriptions).toHaveLength(1);
});
