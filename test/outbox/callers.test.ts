import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";
import { answering, deliveries, PARTS, pass, states } from "./support.ts";

async function nativeWorld(api = {}) {
  const world = await startWorld({ native: true, config: { channels: { api } } });
  const post = (text, { chat = "c1", ...options } = {}) =>
    world.api.post(world.webhookUrl(), { chat, sender: { id: "u1" }, text }, options);
  return Object.assign(world, {
    post,
    wait: (text, options = {}) => post(text, { ...options, wait: true }).then((response) => response.json()),
    posted: () => world.api.replies.map(({ text }) => text),
  });
}

const replied = (...texts) => ({ outcome: "replied", replies: texts.map((text) => ({ text })) });

/** A caller waits until the model has its question, and hangs up. */
async function hangUp(world) {
  const caller = new AbortController();
  const model = await answering(
    world,
    () => void world.wait("hi", { id: "m1", signal: caller.signal }).catch(() => {}),
  );
  caller.abort();
  await until(() => !world.app.callers.awaits(1));
  return model;
}

describe("?wait=true", () => {
  test("runs the same turn as the 202 path, and its replies are not also posted", async () => {
    const world = await nativeWorld();
    expect(await world.wait("hi")).toEqual(replied("re: hi"));
    await world.quiet();
    await world.crash();
    expect((await world.post("hi", { chat: "c2" })).status).toBe(202);
    await world.quiet();
    expect(world.model.requests[0].body).toEqual(world.model.requests[1].body);
    expect(world.api.attempts).toMatchObject([{ chat: "c2", text: "re: hi" }]);
    expect(states(world)).toEqual(["sent", "sent"]);
  });

  test("gives every part, commands and failures too, and needs no reply_url", async () => {
    const world = await nativeWorld({ reply_url: undefined, max_characters: 100 });
    world.model.next(() => PARTS.join("\n\n"));
    expect(await world.wait("hi")).toEqual(replied(...PARTS));
    expect(await world.wait("/new")).toEqual(replied(en.newSession));
    world.model.respond(() => "");
    expect(await world.wait("hi")).toEqual({ ...replied(en.emptyAnswer), outcome: "failed", reason: "empty" });
    await world.quiet();
    expect(world.status().deliveries).toEqual({});
  });

  test("tells a refused sender so at once", async () => {
    const world = await nativeWorld({ allow_users: ["u2"] });
    expect(await world.wait("hi")).toEqual({ outcome: "refused", reason: "user-not-allowed", replies: [] });
    expect(world.model.requests).toEqual([]);
  });

  test("D1: the turn outlives a caller that hangs up, and its answer goes to reply_url", async () => {
    const world = await nativeWorld();
    const model = await hangUp(world);
    await world.clock.advance(90 * SECOND);
    await model.write("Hello");
    await model.end();
    await world.quiet();
    expect(world.posted()).toEqual(["Hello"]);
  });

  test("D4: a retry joins the running turn, and a later one gets the stored replies", async () => {
    const world = await nativeWorld();
    const model = await hangUp(world);
    const retries = [world.wait("hi", { id: "m1" }), world.wait("hi", { id: "m1" })];
    await until(() => world.trace().filter(({ reason }) => reason === "duplicate").length === 2);
    await model.write("Hello");
    await model.end();
    expect(await Promise.all(retries)).toEqual([replied("Hello"), replied("Hello")]);
    await world.crash();
    expect(await world.wait("hi", { id: "m1" })).toEqual(replied("Hello"));
    expect([world.model.requests.length, world.api.attempts]).toEqual([1, []]);
  });

  test("with no reply_url, an answer that nobody waited for is listed as failed until a retry collects it", async () => {
    const world = await nativeWorld({ reply_url: undefined });
    await world.post("hi", { id: "m1" });
    await world.quiet();
    expect(deliveries(world)).toMatchObject([{ state: "failed", detail: expect.stringContaining("reply_url") }]);
    expect(await world.wait("hi", { id: "m1" })).toEqual(replied("re: hi"));
    await until(() => states(world)[0] === "sent");
  });

  test("a retry gets paragraphs that were posted one by one in their order", async () => {
    const world = await nativeWorld({ streaming: "multi", max_characters: 100 });
    const model = await answering(world, () => world.post("hi", { id: "m1" }));
    await model.write(PARTS.join("\n\n"));
    await pass(world, SECOND);
    await until(() => world.posted().length === 2 && !world.status().deliveries.sending);
    await model.end();
    const { replies } = await world.wait("hi", { id: "m1" });
    expect(replies.map(({ text }) => text.trim())).toEqual(PARTS);
  });

  test.each([
    ["both wait, each gets the one answer", true, []],
    ["only one waits, reply_url gets the answer too", false, ["re: three"]],
  ])("D10: when two messages are merged and %s", async (_, wait, posted) => {
    const world = await nativeWorld();
    const model = await answering(world, () => void world.wait("one"));
    const second = world.post("two", { wait }).then((response) => response.json());
    await until(() => world.status().turns.unanswered === 2);
    const third = world.wait("three");
    await until(() => world.status().turns.unanswered === 3);
    await model.write("First");
    await model.end();
    expect(await third).toEqual(replied("re: three"));
    expect((await second).replies).toEqual(wait ? [{ text: "re: three" }] : undefined);
    await world.quiet();
    expect([world.model.requests.length, world.posted()]).toEqual([2, posted]);
  });

  test("a shutdown answers a turn that ends in time", async () => {
    const world = await nativeWorld();
    const held = world.model.hold();
    const answer = world.wait("hi");
    const stream = await held;
    const stopped = world.app.stop();
    stream.text("Hello");
    stream.finish();
    expect(await answer).toEqual(replied("Hello"));
    await stopped;
    await world.start();
    await pass(world, MINUTE);
    expect([states(world), world.api.attempts]).toEqual([["sent"], []]);
  });

  test("a shutdown gives any other caller 202, and the next start posts the answer", async () => {
    const world = await nativeWorld();
    const held = world.model.hold();
    const response = world.post("hi", { wait: true });
    await held;
    await world.stop();
    expect((await response).status).toBe(202);
    await world.start();
    await world.quiet();
    expect(world.posted()).toEqual(["re: hi"]);
  });
});
