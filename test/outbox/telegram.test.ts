import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";
import { answering, atRest, pass, states, unfinished } from "./support.ts";

const GROUP = -100500;
const ALWAYS = { times: Number.POSITIVE_INFINITY };

/** `step` moves the clock only while no call is under way, so a loaded machine changes no reading. */
async function telegramWorld({ settings = {}, concurrency = 1 } = {}) {
  // The simulator's polls wait in real time, so their deadline is put out of the clock's reach.
  const config = { models: { local: { concurrency } }, channels: { tg: { grace_seconds: 3600, ...settings } } };
  const world = await startWorld({ telegram: { rateLimits: true }, config });
  const channel = world.app.channels.get("tg");
  const call = channel.call.bind(channel);
  let [begun, ended] = [0, 0];
  channel.call = (...args) => {
    begun++;
    return call(...args).finally(() => ended++);
  };
  const rest = async () => {
    for (let seen = -1; seen !== begun; await atRest(world)) {
      await until(() => begun === ended);
      seen = begun;
    }
  };
  const step = (ms) => pass(world, ms, rest);
  return Object.assign(world, {
    step,
    texts: (chat) => world.tg.messages(chat).map(({ text }) => text),
    asked: (chat, fields = {}) =>
      answering(world, () => world.tg.say({ from: 5001, chat, text: "hi", mention: chat < 0, ...fields })),
    async delivered() {
      await until(() => world.status().turns.unanswered === 0);
      for (await rest(); states(world).some((state) => /queued|sending/.test(state));) await step(500);
    },
  });
}

describe("in a private chat", () => {
  test("typing gives way to a draft, which outlasts a silent model and gives way to the answer", async () => {
    const world = await telegramWorld();
    const { tg } = world;
    const model = await world.asked(5001, { thread: 7 });
    await world.step(SECOND);
    expect(tg.typing(5001)).toBe(true);
    await model.write("**Hello**");
    await world.step(45 * SECOND);
    expect([tg.typing(5001), tg.messages(5001)]).toEqual([false, []]);
    expect(tg.draft(5001)).toMatchObject({ html: "<b>Hello</b>", thread: 7, canStop: true });
    model.finish();
    await world.delivered();
    expect(tg.messages(5001)).toMatchObject([{ html: "<b>Hello</b>", thread: 7, replyTo: undefined }]);
    expect(tg.draft(5001)).toBeUndefined();
  });

  test("the stop button ends the model's request and keeps what was written", async () => {
    const world = await telegramWorld();
    const model = await world.asked(5001);
    await model.write("The answer");
    await world.step(SECOND);
    world.tg.stopDraft(5001);
    await until(() => model.signal.aborted && world.texts(5001).length === 2);
    expect(world.texts(5001)).toEqual(["The answer …", en.stopped]);
  });

  test.each([
    { status: 400, description: "Bad Request: TEXTDRAFT_PEER_INVALID" },
    { status: 404, description: "Not Found: method not found" },
  ])("drafts that are refused with $status fall back to edits", async (fault) => {
    const world = await telegramWorld();
    world.tg.fail("sendMessageDraft", fault, ALWAYS);
    const model = await world.asked(5001);
    await model.write("The answer");
    await world.step(5 * SECOND);
    expect(world.texts(5001)).toEqual([unfinished("The answer")]);
    model.finish();
    await world.delivered();
    expect(world.texts(5001)).toEqual(["The answer"]);
    expect(world.tg.calls.filter(({ method }) => method === "sendMessageDraft")).toHaveLength(1);
  });
});

describe("in a group", () => {
  test("one message is edited, in the question's topic and as a reply to it, and a restart finishes it", async () => {
    const world = await telegramWorld();
    const model = await world.asked(GROUP, { thread: 11, message_id: 70 });
    await model.write("The");
    await world.step(SECOND);
    const [draft] = world.tg.messages(GROUP);
    expect(draft).toMatchObject({ text: unfinished("The"), thread: 11, replyTo: 70 });
    await world.crash(() => world.model.next(() => "The answer"));
    await world.quiet();
    expect(world.tg.messages(GROUP)).toMatchObject([{ id: draft.id, text: "The answer" }]);
  });

  test("the answer is sent anew if its draft was deleted", async () => {
    const world = await telegramWorld();
    const model = await world.asked(GROUP);
    await model.write("The answer");
    await world.step(SECOND);
    world.tg.remove(GROUP, world.tg.messages(GROUP)[0].id);
    model.finish();
    await world.delivered();
    expect(world.texts(GROUP)).toEqual(["The answer"]);
  });

  test("S1: a 429 on the third edit silences that chat alone, and the whole answer then appears once", async () => {
    const world = await telegramWorld();
    const { tg } = world;
    tg.fail("editMessageText", { status: 429, retryAfter: 30 }, { when: ({ text }) => text.includes("four") });
    const model = await world.asked(GROUP);
    for (const word of ["**one** ", "two ", "three ", "four ", "five"])
      await model.write(word).then(() => world.step(3 * SECOND));
    await model.end();
    tg.say({ from: 5002, text: "me too" });
    await until(() => world.texts(5002).length === 1);
    await world.delivered();

    const calls = tg.calls.filter(({ params }) => params.chat_id === GROUP);
    const [refused, ...later] = calls.slice(calls.findIndex(({ status }) => status === 429));
    expect(later.filter(({ method }) => method !== "setMessageReaction")).toMatchObject([{ method: refused.method }]);
    for (const { at } of later) expect(at - refused.at).toBeWithin(30 * SECOND, 31 * SECOND);
    expect(tg.messages(GROUP)).toMatchObject([{ html: "<b>one</b> two three four five" }]);
  });
});

describe.each([
  ["drafts", 5001, "auto"],
  ["edits", GROUP, "auto"],
  ["paragraphs", 5001, "multi"],
  ["no streaming", 5001, "buffered"],
])("with %s", (_, chat, streaming) => {
  async function streamed(pieces, prepare = (_tg) => {}) {
    const world = await telegramWorld({ settings: { streaming } });
    prepare(world.tg);
    const model = await world.asked(chat);
    for (const piece of pieces) await model.write(piece).then(() => world.step(3 * SECOND));
    model.finish();
    await world.delivered();
    return { ...world, refused: world.tg.calls.filter(({ status }) => status >= 400) };
  }

  test("S2: 9,000 characters with code and emoji across the limit arrive whole, in valid parts", async () => {
    const lines = Array.from({ length: 300 }, (_, index) => `if (a < ${index}) say("😀 & 🎉");`);
    const answer = `${"Intro 👋 words. ".repeat(60)}\n\n\`\`\`js\n${lines.join("\n")}\n\`\`\`\n\nThe end.`;
    const { tg, texts, refused } = await streamed(answer.match(/.{1,1500}/gsu));
    expect(refused).toEqual([]);
    expect(texts(chat).join("").replace(/\s/g, "")).toBe(answer.replace(/```(js)?|\s/g, ""));
    const code = tg
      .messages(chat)
      .flatMap(({ text, entities }) =>
        entities.filter(({ language }) => language === "js").map(({ offset, length }) => text.substr(offset, length)),
      );
    expect(code.length).toBeGreaterThan(1);
    expect(code.join("\n").split("\n")).toEqual(lines);
  });

  test("S3: refused markup arrives as plain text, and no draft stays", async () => {
    const fault = { status: 400, description: "Bad Request: can't parse entities: no" };
    const { tg, texts } = await streamed(["a < b, ", "**oops"], (tg) => {
      for (const method of ["sendMessage", "editMessageText", "sendMessageDraft"])
        tg.fail(method, fault, { ...ALWAYS, when: ({ parse_mode }) => parse_mode });
    });
    expect([texts(chat), tg.draft(chat)]).toEqual([["a < b, **oops"], undefined]);
  });

  test("S5: 5,000 Chinese characters are never cut inside one, in any preview or part", async () => {
    const piece = "喝茶𠮷".repeat(334);
    const { tg, texts, refused } = await streamed(Array(5).fill(piece));
    expect(refused).toEqual([]);
    expect(texts(chat).join("")).toBe(piece.repeat(5));
    expect(tg.calls.filter(({ params }) => params.text?.includes("\ufffd"))).toEqual([]);
  });
});

describe("default pacing never draws a 429", () => {
  const expectAllSentUnrefused = (world, count) => {
    expect(world.tg.calls.filter(({ status }) => status === 429)).toEqual([]);
    expect(states(world)).toEqual(Array(count).fill("sent"));
  };

  test("from a dozen parts to one group", async () => {
    const world = await telegramWorld();
    const model = await world.asked(GROUP);
    for (let part = 0; part < 12; part++)
      await model.write(`${"word ".repeat(700)}\n\n`).then(() => world.step(SECOND));
    model.finish();
    await world.delivered();
    expectAllSentUnrefused(world, 12);
  });

  test("from 60 chats and 10 topics of one group that all stream at once", async () => {
    const world = await telegramWorld({ concurrency: 70, settings: { allow_users: ["*"], streaming: "edit" } });
    const held = Array.from({ length: 70 }, () => world.model.hold());
    for (let user = 0; user < 60; user++) world.tg.say({ from: 6000 + user, text: "hi" });
    for (let topic = 0; topic < 10; topic++)
      world.tg.say({ from: 5001, chat: GROUP, thread: 100 + topic, text: "hi", mention: true });
    const streams = await Promise.all(held);
    for (let second = 0; second < 4; second++) {
      for (const stream of streams) stream.text("word ");
      await world.step(SECOND);
    }
    for (const stream of streams) stream.finish();
    await world.delivered();
    expectAllSentUnrefused(world, 70);
    expect(world.texts(GROUP)).toEqual(Array(10).fill("word word word word"));
  });
});
