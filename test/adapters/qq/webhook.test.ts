import { expect, test } from "bun:test";
import { fakeClock, stoppedAfterEach, until } from "../../../kit/index.ts";
import { GROUP, MEMBER, qqRig } from "./rig.ts";

const keep = stoppedAfterEach();
const THEN = "1725442341";

async function webhookRig(secret?) {
  const rules = secret && { secret };
  const parts = await qqRig(keep, { settings: { mode: "webhook" }, rules, clock: fakeClock(THEN * 1000) });
  parts.qq.deliverTo(parts.rig.url);
  const post = (body, headers?) => fetch(parts.rig.url, { method: "POST", body, headers, proxy: false });
  return { ...parts, post, challenge: (d) => post(JSON.stringify({ op: 13, d })) };
}

const signedWith = (signature) => ({ "x-signature-timestamp": THEN, "x-signature-ed25519": signature });

test("the official event vector verifies, over the raw bytes and only while it is recent", async () => {
  const { qq, post, clock } = await webhookRig("naOC0ocQE3shWLAfffVLB1rhYPG7");
  const body = '{\n  "op": 0,\n  "d": {},\n  "t": "GATEWAY_EVENT_NAME"\n}';
  const headers = signedWith(
    "865ad13a61752ca65e26bde6676459cd36cf1be609375b37bd62af366e1dc25a8dc789ba7f14e017ada3d554c671a911bfdf075ba54835b23391d509579ed002",
  );
  expect(qq.signed(body).headers).toMatchObject(headers);
  expect(await (await post(body, headers)).json()).toEqual({ op: 12, d: 0 });
  expect((await post(JSON.stringify(JSON.parse(body)), headers)).status).toBe(401);
  await clock.advance(301_000);
  expect((await post(body, headers)).status).toBe(401);
});

test("the official validation vector is answered", async () => {
  const { challenge } = await webhookRig("DG5g3B4j9X2KOErG");
  expect(await (await challenge({ plain_token: "Arq0D5A61EgUu4OxUvOp", event_ts: THEN })).json()).toEqual({
    plain_token: "Arq0D5A61EgUu4OxUvOp",
    signature:
      "87befc99c42c651b3aac0278e71ada338433ae26fcb24307bdc5ad38c1adc2d01bcfcadc0842edac85e85205028a1132afe09280305f13aa6909ffc2d652c706",
  });
});

test.each([
  ["an event as its token", { event_ts: THEN, plain_token: '{"op":0}' }],
  ["an event behind a space", { event_ts: THEN, plain_token: ' {"op":0}' }],
  ["an event's start in its time", { event_ts: `${THEN}{`, plain_token: '"op":0}' }],
  ["a long token", { event_ts: THEN, plain_token: "a".repeat(129) }],
  ["an old time", { event_ts: String(THEN - 301), plain_token: "abc" }],
  ["nothing", undefined],
])("A3: a validation with %s is not signed", async (_, d) => {
  const response = await (await webhookRig()).challenge(d);
  expect([response.status, (await response.json()).signature]).toEqual([400, undefined]);
});

test("A3: a signed validation does not pass as a request", async () => {
  const { challenge, post } = await webhookRig();
  const { signature } = await (await challenge({ event_ts: THEN, plain_token: "[1]" })).json();
  expect((await post("[1]", signedWith(signature))).status).toBe(401);
});

test("a signed body that is no JSON gets a 400", async () => {
  const { qq, rig } = await webhookRig();
  expect((await fetch(rig.url, qq.signed("{oops"))).status).toBe(400);
});

test("a press is answered, and an answer that hangs is given up", async () => {
  const { qq, rig, clock } = await webhookRig();
  const press = qq.press({ from: MEMBER, group: GROUP, data: "/help" });
  await until(() => press.answer() === 0 && clock.pending().length === 0);
  qq.fail("interaction", "hang");
  qq.press({ from: MEMBER, group: GROUP, data: "/help" });
  await until(() => qq.callsTo("interaction").length === 2);
  await clock.advance(3000);
  await until(() => rig.logs.length > 0);
  expect(rig.logs).toEqual([{ level: "debug", message: "A button press could not be answered" }]);
});
