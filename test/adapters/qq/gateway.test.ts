import { expect, test } from "bun:test";
import { stoppedAfterEach, until } from "../../../kit/index.ts";
import { MIRA, qqRig } from "./rig.ts";

const keep = stoppedAfterEach();
const [IDENTIFY, RESUME] = [2, 6];

async function gatewayRig(options?) {
  const parts = await qqRig(keep, options);
  const { rig, qq } = parts;
  return {
    ...parts,
    greetings: () => qq.gateway.received.map(({ op }) => op).filter((op) => op !== 1),
    texts: async (count) => (await rig.take(count)).map((event) => event.parts[0].text),
    async connect() {
      const connection = rig.connect();
      await connection.ready();
      return connection;
    },
  };
}

test.each([
  ["a routine expiry", (gateway) => gateway.close(4009), undefined],
  ["a request to reconnect", (gateway) => gateway.send({ op: 7 }), undefined],
  ["a network fault", (gateway) => gateway.close(), { next: "retry" }],
  ["a close for sending too fast", (gateway) => gateway.close(4008), { details: { retryAfterMs: 60_000 } }],
])("after %s it resumes, and gets what it missed", async (_, end, error) => {
  const { qq, connect, greetings, texts } = await gatewayRig();
  const first = await connect();
  qq.say({ from: MIRA, text: "before" });
  expect(await texts(1)).toEqual(["before"]);
  end(qq.gateway);
  expect({ error: await first.ended }).toMatchObject({ error });
  qq.say({ from: MIRA, text: "meanwhile" });
  await connect();
  expect(await texts(1)).toEqual(["meanwhile"]);
  expect(greetings()).toEqual([IDENTIFY, RESUME]);
  expect(qq.callsTo("gateway")).toHaveLength(1);
});

test.each([4006, 4007, 4902])("close %d ends the session", async (code) => {
  const { qq, connect, greetings } = await gatewayRig();
  const first = await connect();
  qq.gateway.close(code);
  expect(await first.ended).toMatchObject({ next: "retry" });
  await connect();
  expect(greetings()).toEqual([IDENTIFY, IDENTIFY]);
});

test.each([true, false])(
  "a refused resume gives way to a new session, and warns (close follows: %p)",
  async (closes) => {
    const { qq, rig, clock, connect, greetings } = await gatewayRig({ rules: { closesAfterRefusal: closes } });
    const first = await connect();
    first.abort();
    await first.ended;
    qq.gateway.forgetSessions();
    const refused = rig.connect();
    if (!closes) await until(() => clock.pending()[0] === 3000).then(() => clock.advance(3000));
    expect(await refused.ended).toBeUndefined();
    await connect();
    expect(greetings()).toEqual([IDENTIFY, RESUME, IDENTIFY]);
    expect(rig.logs).toMatchObject([{ level: "warn", message: expect.stringContaining("cannot be resumed") }]);
  },
);

test("three resumes that come to nothing end the session", async () => {
  const { qq, rig, connect, greetings } = await gatewayRig({ rules: { resumeClose: 4009 } });
  const first = await connect();
  qq.gateway.close(4009);
  await first.ended;
  for (let tries = 0; tries < 3; tries++) await rig.connect().ended;
  await connect();
  expect(greetings()).toEqual([IDENTIFY, RESUME, RESUME, RESUME, IDENTIFY]);
});

test("a token that the gateway refuses is replaced, and the session is kept", async () => {
  const { qq, rig, connect, greetings, texts } = await gatewayRig();
  const first = await connect();
  qq.expireTokens();
  qq.gateway.close(4009);
  await first.ended;
  qq.say({ from: MIRA, text: "meanwhile" });
  expect(await rig.connect().ended).toMatchObject({ next: "retry" });
  await connect();
  expect(await texts(1)).toEqual(["meanwhile"]);
  expect(greetings()).toEqual([IDENTIFY, RESUME, RESUME]);
});

test.each([4001, 4012, 4914, 4915])("L4: close %d needs the operator", async (code) => {
  const { qq, connect } = await gatewayRig();
  const connection = await connect();
  qq.gateway.close(code);
  expect(await connection.ended).toMatchObject({ next: "login", details: { cure: expect.any(String) } });
});

test("D2: heartbeats name only what is stored, and events that wait share a commit", async () => {
  const { qq, rig, clock, connect } = await gatewayRig();
  const connection = await connect();
  const disk = Promise.withResolvers();
  const batches = [];
  rig.store = (events) => batches.push(events.length) && disk.promise;
  const beats = () => qq.gateway.received.filter(({ op }) => op === 1).map(({ d }) => d);
  for (const text of ["a", "b", "c"]) qq.say({ from: MIRA, text });
  await clock.advance(45_000);
  // The heartbeat's answer comes behind the three events.
  await until(() => connection.promises.length === 2);
  disk.resolve();
  await rig.take(3);
  await clock.advance(45_000);
  await until(() => beats().length === 2);
  expect([beats(), batches]).toEqual([
    [1, 4],
    [1, 2],
  ]);
});

test("frames that make no sense are skipped, and logged without their content", async () => {
  const { qq, rig, connect, texts } = await gatewayRig();
  await connect();
  const frames = ["locker-4417", "null", "[]", '{"op":99,"d":"locker-4417"}', '{"op":10,"d":{"heartbeat_interval":0}}'];
  for (const frame of frames) qq.gateway.send(frame);
  qq.say({ from: MIRA, text: "next" });
  expect(await texts(1)).toEqual(["next"]);
  expect(rig.logs).toHaveLength(frames.length);
  expect(JSON.stringify(rig.logs)).not.toContain("4417");
});

test("a gateway that has moved is asked for again, but not twice in a minute", async () => {
  const storage = new Map();
  const { qq, rig, clock, connect } = await gatewayRig({ storage });
  const moved = () => storage.set(`gateway:${qq.url}`, qq.url.replace("http", "ws"));
  const first = await connect();
  first.abort();
  await first.ended;
  moved();
  for (const _ of [1, 2]) expect((await rig.connect().ended).message).toContain("cannot be reached");
  expect(qq.callsTo("gateway")).toHaveLength(1);
  await clock.advance(60_000);
  await connect();
  expect(qq.callsTo("gateway")).toHaveLength(2);
});

test("a press is stored before it is answered, and is replied to by its envelope's id", async () => {
  const { qq, rig, connect, send } = await gatewayRig();
  await connect();
  const press = qq.press({ from: MIRA, data: "/auth grant 7" });
  let answeredEarly: unknown;
  rig.store = async () => {
    answeredEarly = qq.callsTo("interaction").length > 0;
  };
  const [{ conversation, id, replyContext, value }] = await rig.take();
  await until(() => press.answer() === 0);
  await send({ conversation, inReplyTo: { id, replyContext }, sequence: 1 }, "done");
  expect([value, answeredEarly, qq.messages(MIRA)[0].replyTo]).toEqual(["/auth grant 7", false, press.eventId]);
});

test("L3: 200 reconnects leave one connection and one timer", async () => {
  const { qq, clock, connect, greetings } = await gatewayRig();
  for (let round = 0; round < 200; round++) {
    const connection = await connect();
    qq.gateway.send({ op: 7 });
    await connection.ended;
  }
  await connect();
  await until(() => qq.gateway.connections() === 1);
  expect(clock.pending()).toEqual([45_000]);
  expect(greetings().filter((op) => op === IDENTIFY)).toHaveLength(1);
}, 30_000);
