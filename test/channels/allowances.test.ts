import { describe, expect, test } from "bun:test";
import { markdownDialect } from "../../src/contract/index.ts";
import { en } from "../../src/notices/en.ts";
import { HOUR, MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { answering, marked, pass, refusal, states, tell } from "../outbox/support.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

const PER_MESSAGE = { sends: 5, windowMs: 5 * MINUTE, per: "message", proactive: true, idempotent: true };
const PER_CHAT = { sends: 3, windowMs: 24 * HOUR, per: "chat", proactive: false };
const textLimit = { size: 240, unit: "utf16", countsMarkup: true };
const paragraphs = (count) => Array.from({ length: count }, (_, index) => `part${index + 1} ${"x".repeat(100)}`);
const heads = (world) => world.platform.texts().map((text) => text.split(" ")[0]);

/** Each call is recorded with the message that it answers and its number. */
async function limitedWorld(allowance, { capabilities = {}, draft, config } = {}) {
  const routes = [];
  const extend = (adapter) => ({
    ...adapter,
    typing: undefined,
    draft,
    send(to, message, signal) {
      routes.push([to.inReplyTo?.replyContext, to.sequence]);
      return adapter.send(to, message, signal);
    },
  });
  const world = await startWorld({
    config,
    platform: { capabilities: { allowance, textLimit, ...capabilities }, extend },
  });
  return Object.assign(world, { routes });
}

describe("D7: the right to reply has lapsed", () => {
  test("an answer that misses the window is held, not sent, and goes when the user next writes, also after a crash", async () => {
    const world = await limitedWorld({ ...PER_CHAT, windowMs: 5 * MINUTE });
    const answer = await answering(world, () => world.platform.say("hi", { replyContext: "t1" }));
    await pass(world, 6 * MINUTE);
    await answer.write("late");
    await answer.end();
    expect([states(world), world.routes]).toEqual([["held"], []]);
    await world.crash(() => world.clock.advance(72 * HOUR));
    await tell(world, "hello?", { replyContext: "t2" });
    await world.quiet();
    expect(world.platform.texts()).toEqual(["late", "re: hello?"]);
    expect(world.routes).toEqual([
      ["t2", 1],
      ["t2", 2],
    ]);
  });

  test("the window runs from when the user wrote, not from when we heard", async () => {
    const world = await limitedWorld(PER_MESSAGE);
    await tell(world, "old", { replyContext: "t1", sentAt: world.clock.now() - 6 * MINUTE });
    expect(world.routes).toEqual([[undefined, undefined]]);
  });

  test("the routes are tried in order: its own message, a newer one, a proactive send, holding", async () => {
    const world = await limitedWorld(PER_MESSAGE);
    const answer = await answering(world, () => world.platform.say("hi", { replyContext: "own" }));
    await world.platform.say("/new", { replyContext: "newer" });
    world.platform.fail("send", refusal("hold"), { times: 3 });
    await answer.write("answer");
    await answer.end();
    expect(world.routes).toEqual([
      ["own", 1],
      ["newer", 1],
      [undefined, undefined],
    ]);
    expect(world.platform.sent).toEqual([]);
    await pass(world, HOUR);
    expect([world.routes.length, states(world)[0]]).toEqual([3, "held"]);
  });

  test("a platform that refuses before our count runs out is not asked again until the user writes", async () => {
    const world = await limitedWorld(PER_CHAT);
    world.platform.fail("send", refusal("hold"));
    await tell(world, "hi");
    await pass(world, HOUR);
    expect([states(world), world.routes.length]).toEqual([["held"], 1]);
  });
});

describe("D8: few sends", () => {
  test("ten notes leave room for a two-part answer, and each send has its own number", async () => {
    const world = await limitedWorld(PER_MESSAGE);
    const calls = Array.from({ length: 10 }, (_, index) => ({
      name: "send_message",
      input: { text: `note${index + 1}` },
    }));
    world.model.next(() => ({ calls }));
    world.model.next(() => paragraphs(2).join("\n\n"));
    await tell(world, "work", { replyContext: "t1" });
    await world.quiet();
    expect(heads(world)).toEqual(["note1", "note2", "part1", "part2"]);
    expect(world.routes).toEqual([1, 2, 3, 4].map((sequence) => ["t1", sequence]));
    expect(states(world).filter((state) => state === "expired")).toHaveLength(8);
  });

  test("the last send says that more is waiting, the count survives a crash, and a new message renews it", async () => {
    const world = await limitedWorld(PER_CHAT);
    world.model.next(() => paragraphs(4).join("\n\n"));
    await tell(world, "hi");
    await world.crash();
    await pass(world, MINUTE);
    expect(world.platform.texts().map((text) => text.endsWith(en.moreWaiting))).toEqual([false, false, true]);
    for (const text of world.platform.texts()) expect(text.length).toBeLessThanOrEqual(textLimit.size);
    await tell(world, "go on");
    await world.quiet();
    expect(heads(world)).toEqual(["part1", "part2", "part3", "part4", "re:"]);
  });

  test("an answer that just fits does not promise more", async () => {
    const world = await limitedWorld(PER_CHAT);
    world.model.next(() => paragraphs(3).join("\n\n"));
    await tell(world, "hi");
    await world.quiet();
    expect(world.platform.texts()).toEqual(paragraphs(3));
  });

  test("an unanswered send keeps its number and needs no mark, until its window closes", async () => {
    const world = await limitedWorld(PER_MESSAGE);
    const lift = world.platform.fail("send", refusal("unknown"), { times: 99, when: ({ inReplyTo }) => inReplyTo });
    await tell(world, "hi", { replyContext: "t1" });
    await pass(world, 7 * MINUTE);
    lift();
    expect(new Set(world.routes.map(String))).toEqual(new Set(["t1,1", ","]));
    expect(
      world.platform
        .callsOf("send")
        .slice(0, -1)
        .every(({ text }) => text === "re: hi"),
    ).toBe(true);
    expect(world.platform.texts()).toEqual([marked("re: hi")]);
  });

  test("refused markup takes a new number, and costs no send", async () => {
    const world = await limitedWorld({ ...PER_CHAT, sends: 1 });
    world.platform.fail("send", refusal("plainer"));
    await tell(world, "hi", { replyContext: "t1" });
    await world.quiet();
    expect([world.routes, states(world)]).toEqual([
      [
        ["t1", 1],
        ["t1", 2],
      ],
      ["sent"],
    ]);
  });
});

describe("drafts", () => {
  function recordingDraft(options) {
    const updates = [];
    const finished = [];
    const draft = {
      ...options,
      update: async (to, { text }) => updates.push({ text, sequence: to.sequence }) && "stream",
      finish: async (_to, _handle, { text }) => finished.push(text) && {},
    };
    return { updates, finished, draft };
  }

  test("one that can only grow is shown nothing that the final message does not begin with, and takes one send", async () => {
    const { updates, finished, draft } = recordingDraft({ appendOnly: true });
    const capabilities = { streaming: "native", dialect: markdownDialect, textLimit: { ...textLimit, size: 2000 } };
    const world = await limitedWorld(PER_MESSAGE, { capabilities, draft });
    const answer = await answering(world);
    const source =
      "Hello there, **bold** move! [link](https://e.test)\n\n1. one\n2. two\n\n```js\nlet a\n```\n\n| a |\n|---|\n| long cell |\n\n好的，就这样。";
    for (const piece of source.match(/.{1,3}/gs)) {
      await answer.write(piece);
      await pass(world, SECOND);
    }
    await answer.end();
    expect(updates.length).toBeGreaterThan(5);
    for (const { text, sequence } of updates) expect([finished[0].slice(0, text.length), sequence]).toEqual([text, 1]);
    expect(world.routes).toEqual([]);
  });

  test("where calls are metered, a long answer gets few updates, spread over it", async () => {
    const { updates, finished, draft } = recordingDraft();
    const world = await limitedWorld(undefined, { capabilities: { streaming: "native", maxDraftUpdates: 8 }, draft });
    const answer = await answering(world);
    for (let second = 0; second < 120; second++) {
      await answer.write("x");
      await pass(world, SECOND);
    }
    await answer.end();
    expect([updates.length, finished]).toEqual([8, ["x".repeat(120)]]);
    expect(updates.at(-1).text.length).toBeGreaterThan(60);
  });
});

test("metered calls are counted by the month, kept across a crash, and admins are warned once", async () => {
  const world = await startWorld({ platform: { extend: (adapter) => ({ ...adapter, monthlyCalls: 10 }) } });
  const count = async (calls) => {
    const context = world.app.channels.contextFor(world.app.channels.get("chat").config);
    for (let call = 0; call < calls; call++) context.countCall();
    await world.app.store.note(() => {});
  };
  await count(7);
  await world.crash();
  await count(3);
  await until(() => world.platform.sent.length > 0);
  await world.quiet();
  expect(world.platform.texts()).toEqual([en.quotaRunningOut("chat", 8, 10)]);
  expect(world.status().channels[0].calls).toEqual({ thisMonth: 10, quota: 10 });
  await world.crash(() => world.clock.advance(31 * 24 * HOUR));
  expect(world.status().channels[0].calls.thisMonth).toBe(0);
});

test.each([
  ["set once", 4, [1], 2],
  ["left out if no send can be spared", 1, [], 1],
])("D8: typing that counts is %s", async (_, sends, typed, answered) => {
  const sequences = [];
  const typing = { usesAllowance: true, set: async (to) => void sequences.push(to.sequence) };
  const extend = (adapter) => ({
    ...adapter,
    typing,
    send: (to, ...rest) => adapter.send(to, { ...rest[0], text: `${to.sequence}` }, rest[1]),
  });
  const world = await startWorld({ platform: { capabilities: { allowance: { ...PER_MESSAGE, sends } }, extend } });
  const answer = await answering(world);
  await pass(world, 20 * SECOND);
  await answer.write("done");
  await answer.end();
  expect([sequences, world.platform.texts()]).toEqual([typed, [String(answered)]]);
});

test("D8: a group spends nothing on typing that only private chats show", async () => {
  const typed = [];
  const typing = { usesAllowance: true, privateOnly: true, set: async (to) => void typed.push(to.sequence) };
  const extend = (adapter) => ({ ...adapter, typing });
  const world = await startWorld({ platform: { capabilities: { allowance: PER_MESSAGE }, extend } });
  const answer = await answering(world, () => world.platform.say("hi", { chat: "ops", addressee: "self" }));
  await pass(world, 20 * SECOND);
  await answer.write("done");
  await answer.end();
  expect([typed, world.platform.texts()]).toEqual([[], ["done"]]);
});
