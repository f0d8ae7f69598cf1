// The relay against nodes that misbehave.
import { expect, test } from "bun:test";
import { ASKS, DIALS, FRAMES, MOST_FRAME_BYTES, MOST_WAITING_ASKS, SILENCE_MS } from "../../src/relay/limits.ts";
import { CLOSE } from "../../src/relay/protocol.ts";
import { until } from "../support/clock.ts";
import { fakeHost, PLANTED, useRig, write } from "./rig.ts";

const rig = useRig();
const publish = (...rooms) => ({ type: "ask", ask: { kind: "publish", rooms } });
const visit = (room, visit) => ({ type: "ask", ask: { kind: "visit", room, visit } });
const room = (ref, access = {}) => ({ ref, title: "Mine", access });
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test("a bad frame cuts its own tunnel with the reason, and no other", async () => {
  const { server, ann, id } = await rig.shared();
  const cases = [
    ["not JSON", (end) => end.raw(`{${PLANTED.text}`)],
    ["not text", (end) => end.raw(new Uint8Array(4))],
    ["malformed", (end) => end.send({ type: "call", account: "ann", ref: "r1", visit: { kind: "view" } })],
    ["malformed", (end) => end.send({ ...visit(id, { kind: "view" }), account: "ann" })],
    ["past a limit", (end) => end.send(publish(...many(51, (index) => room(`r${index}`))))],
    [
      "past a limit",
      (end) => end.send(publish(room("r", Object.fromEntries(many(101, (index) => [`a${index}`, []]))))),
    ],
    ["malformed", (end) => end.send(publish(room("r"), room("r")))],
    ["replayed", (end) => end.send({ type: "ping", seq: end.send({ type: "ping" }) })],
    ["replayed", (end, earlier) => end.send({ type: "ping", seq: earlier.frames[0].seq })],
    ["never made", (end) => end.send({ type: "answer", to: end.next + 1, outcome: { result: {} } })],
    ["too big", (end) => end.raw("x".repeat(MOST_FRAME_BYTES + 1)), CLOSE.tooLarge],
    ["too many frames", (end) => many(FRAMES.burst, () => end.send({ type: "ping" })), CLOSE.flood],
  ];
  const account = await server.account("eve");
  let earlier: unknown;
  for (const [reason, misbehave, code = CLOSE.badFrame] of cases) {
    const end = await rig.rawNode(account);
    misbehave(end, earlier);
    expect(await until(() => end.closed, reason)).toEqual({ code, reason: expect.stringContaining(reason) });
    earlier = end;
  }
  expect((await ann.relays.view("home", id)).title).toBe("Team");
  expect(server.store.all("SELECT id FROM rooms")).toEqual([{ id }]);
  expect(server.lines.join()).not.toContain(PLANTED.text);
});

test("HTTP requests are refused with their reasons", async () => {
  const server = rig.relay();
  const { token } = await server.account("ann");
  const statusOf = async (path, init?) => (await fetch(server.url + path, { ...init, proxy: false })).status;
  const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
  expect(await statusOf("/healthz")).toBe(200);
  expect(await statusOf("/")).toBe(404);
  expect(await statusOf(`/v1/tunnel?token=${token}`)).toBe(401);
  expect(await statusOf("/v1/tunnel", bearer(server.store.get("SELECT token_hash AS h FROM accounts").h))).toBe(401);
  expect(await statusOf("/v1/tunnel", { method: "POST", body: "x".repeat(2000) })).toBe(413);
  for (let dial = 0; dial < DIALS.burst; dial++) expect(await statusOf("/v1/tunnel", bearer(token))).toBe(426);
  expect(await statusOf("/v1/tunnel", bearer(token))).toBe(429);
  await server.clock.advance(1000);
  expect(await statusOf("/v1/tunnel", bearer(token))).toBe(426);
});

test("a flood of requests stops at the relay, and other guests are still answered", async () => {
  const { server, owner, ann, id } = await rig.shared();
  const bob = await rig.rawNode(await server.account("bob"));
  const outcomes = [];
  for (let index = 0; index < 60; index++) {
    const answered = new Promise((resolve) => bob.socket.addEventListener("message", resolve, { once: true }));
    const seq = bob.send(visit(id, { kind: "view" }));
    await answered;
    outcomes.push(await bob.answerTo(seq));
  }
  expect(outcomes.at(-1).refusal.code).toBe("too-fast");
  expect(owner.host.visitors).toHaveLength(ASKS.burst);

  expect((await ann.relays.view("home", id)).title).toBe("Team");
});

test("an account has only so many requests waiting", async () => {
  const { server, owner, id } = await rig.shared(fakeHost({ bob: ["send"] }));
  owner.host.held = new Promise(() => {});
  const bob = await rig.rawNode(await server.account("bob"));
  const sent = many(30, (index) => bob.send(visit(id, { kind: "change", change: write(`op-${index}`) })));
  expect((await bob.answerTo(sent[MOST_WAITING_ASKS])).refusal.code).toBe("too-fast");
  await until(() => owner.host.done.size === MOST_WAITING_ASKS);
});

test("an owner cannot take another's room, and a malformed answer reaches no guest", async () => {
  const { server, ann, id } = await rig.shared();
  const eve = await rig.rawNode(await server.account("eve"));
  await eve.answerTo(eve.send(publish(room("r1", { ann: ["view"] }))));
  const [hers, theirs] = (await ann.relays.shared()).rooms;
  expect([hers.owner, theirs.id]).toEqual([expect.stringMatching(/^Owner \w{4}$/), id]);

  const viewing = ann.relays.view("home", hers.id).catch(({ code }) => code);
  const call = await until(() => eve.frames.find(({ type }) => type === "call"));
  eve.send({ type: "answer", to: call.seq, outcome: { result: { title: 7 } } });
  expect(await viewing).toBe("offline");
  expect((await until(() => eve.closed)).reason).toContain("answer was malformed");
  expect((await ann.relays.view("home", id)).title).toBe("Team");
});

test("a silent tunnel is dropped, and one with a heartbeat is kept", async () => {
  const server = rig.relay();
  const [silent, beating] = [
    await rig.rawNode(await server.account("a")),
    await rig.rawNode(await server.account("b")),
  ];
  await server.clock.advance(SILENCE_MS - 1000);
  beating.send({ type: "ping" });
  await until(() => beating.frames.at(-1).type === "pong");
  await server.clock.advance(2000);
  expect((await until(() => silent.closed)).code).toBe(CLOSE.silent);
  expect(await beating.answerTo(beating.send({ type: "ask", ask: { kind: "list" } }))).toEqual({ result: [] });
});

test("a guest that does not read is given no more pages", async () => {
  const { server, owner, ann, id } = await rig.shared();
  owner.host.entries = many(8, () => ({ ...owner.host.entries[0], text: "x".repeat(125_000) }));
  const bob = await rig.rawNode(await server.account("bob"));
  bob.socket.pause();
  const sent = [];
  for (let round = 0; round < 16; round++) {
    sent.push(...many(2, () => bob.send(visit(id, { kind: "timeline" }))));
    await ann.relays.view("home", id);
  }
  bob.socket.resume();
  const outcomes = await Promise.all(sent.map(bob.answerTo));
  expect(new Set(outcomes.map(({ refusal }) => refusal?.code))).toEqual(new Set([undefined, "too-fast"]));
});
