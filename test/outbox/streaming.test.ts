import { describe, expect, spyOn, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import {
  answering,
  atRest,
  marked,
  PARTS,
  pass,
  refusal,
  SMALL,
  states,
  streamingWorld,
  tell,
  unfinished,
} from "./support.ts";

const MODES = ["card", "fading", "edit", "multi", "buffered"];
const ALWAYS = { times: Number.POSITIVE_INFINITY };
/** The call that updates a draft which stays in the chat. */
const UPDATE = { card: "draft", edit: "edit" };

const calls = ({ platform }) =>
  platform.calls.filter(({ text }) => text !== undefined).map(({ method, text }) => [method, text.trim()]);
const texts = ({ platform }) => platform.texts().map((text) => text.trim());
const typing = ({ platform }) => platform.callsOf("typing").map(({ on }) => on);

/** A turn whose model has written `text`, a second ago. */
async function showing(world, text = "The answer") {
  const model = await answering(world);
  await model.write(text);
  await pass(world, SECOND);
  return model;
}

function expectNothingOpen(world) {
  expect(world.platform.sent.filter(({ open, text }) => open || text.endsWith(unfinished("")))).toEqual([]);
  expect(world.app.store.all("SELECT * FROM drafts")).toEqual([]);
}

describe("an answer that grows, pauses and ends", () => {
  const [first, whole] = ["One.\n\nTw", "One.\n\nTwo."];
  const expected = {
    card: [
      ["draft", first],
      ["draft", whole],
      ["finish", whole],
    ],
    fading: [
      ["draft", first],
      ["draft", whole],
      ["draft", whole],
      ["send", whole],
    ],
    edit: [
      ["send", unfinished(first)],
      ["edit", unfinished(whole)],
      ["edit", whole],
    ],
    multi: [
      ["send", "One."],
      ["send", "Two."],
    ],
    buffered: [["send", whole]],
  };
  test.each(MODES)("S1: %s makes these calls, and no edit that changes nothing", async (mode) => {
    const world = await streamingWorld(mode);
    const model = await showing(world, first);
    await model.write("o.");
    await pass(world, 30 * SECOND);
    await model.end();
    expect(calls(world)).toEqual(expected[mode]);
    expectNothingOpen(world);
  });

  test.each(MODES)("%s makes no typing or draft call for an instant answer", async (mode) => {
    const world = await streamingWorld(mode);
    await world.ask("hi");
    await pass(world, MINUTE);
    expect(world.platform.calls.map(({ method }) => method)).toEqual(["listen", "send"]);
  });

  test.each(["card", "fading", "edit"])("%s causes no synced commit while it streams", async (mode) => {
    const world = await streamingWorld(mode);
    const model = await answering(world);
    const commit = spyOn(world.app.store, "commit");
    for (let word = 0; word < 10; word++) await model.write("word ").then(() => pass(world, SECOND));
    expect(calls(world)).toHaveLength(10);
    expect(commit).not.toHaveBeenCalled();
  });

  test.each(MODES)("S2: %s delivers each part of a long answer once, and no call is over the limit", async (mode) => {
    const world = await streamingWorld(mode, { capabilities: SMALL });
    const model = await answering(world);
    for (const part of PARTS) await model.write(`${part}\n\n`).then(() => pass(world, SECOND));
    await model.end();
    expect(texts(world)).toEqual(PARTS);
    expect(calls(world).filter(([, text]) => text.length > 100)).toEqual([]);
  });

  test.each([
    ["buffered", "edit", ["send"]],
    ["edit", "buffered", ["send", "edit"]],
    ["native", "multi", ["send", "send"]],
  ])("streaming = %s on a platform that prefers %s", async (streaming, preferred, methods) => {
    const world = await streamingWorld(preferred, { config: { channels: { chat: { streaming } } } });
    await (await showing(world, "One.\n\nTwo.")).end();
    expect(calls(world).map(([method]) => method)).toEqual(methods);
  });

  test("multi repeats no paragraph when reasoning is recognised late", async () => {
    const world = await streamingWorld("multi");
    const model = await showing(world, "Hmm.\n\n");
    model.text("</think>");
    await model.write("One.\n\nTwo.");
    await pass(world, SECOND);
    await model.end();
    expect(
      texts(world)
        .join(" ")
        .match(/One|Two/g),
    ).toEqual(["One", "Two"]);
  });

  test("a draft does not overtake the answer before it", async () => {
    const world = await streamingWorld("edit");
    world.platform.fail("send", refusal("unknown"));
    await tell(world, "first");
    const model = await showing(world);
    await pass(world, 6 * SECOND);
    await model.end();
    expect(texts(world)).toEqual([marked("re: first"), "The answer"]);
  });
});

describe.each(MODES)("S6: every ending closes the draft and stops typing, in %s", (mode) => {
  const shown = mode === "multi" || mode === "buffered" ? [] : ["The answer …"];
  const endings = {
    answer: [(model) => model.finish(), ["The answer"]],
    length: [(model) => model.finish("length"), ["The answer", en.tooLongAnswer]],
    "a cut stream": [(model) => model.cut(), ["The answer", `${en.cutOff} ${en.modelFailed.cut}`]],
    "/stop": [(_, world) => world.platform.say("/stop"), [...shown, en.stopped]],
  };
  test.each(Object.keys(endings))("%s", async (name) => {
    const [ending, expected] = endings[name];
    const world = await streamingWorld(mode);
    const model = await showing(world);
    await model.end(() => ending(model, world));
    await pass(world, MINUTE);
    expect(texts(world)).toEqual(expected);
    expect(typing(world)).toEqual([true, false]);
    expectNothingOpen(world);
  });
});

describe.each(["card", "edit"])("a restart finishes the stored draft, in %s", (mode) => {
  const crash = (world) => world.crash();
  const cases = {
    "after a crash": [crash, ["re: hi"]],
    "after SIGTERM": [(world) => world.stop().then(world.start), ["re: hi"]],
    "with an empty answer": [(world) => world.crash(() => world.model.respond(() => "")), [en.emptyAnswer]],
    "with a failure": [
      (world) => world.crash(() => world.model.respond((_, stream) => stream.fail(401, "no"))),
      [en.modelFailed.key, expect.stringContaining(en.modelNeedsAdmin("local", ""))],
    ],
    "when access was withdrawn": [
      (world) => world.configure({ channels: { chat: { admins: ["teo"] } } }).then(() => crash(world)),
      [en.cutOff],
    ],
    "when the message is set aside": [
      (world) => world.configure({ turns: { max_crashes: 1 } }).then(() => crash(world)),
      [en.setAside],
    ],
  };
  test.each(Object.keys(cases))("%s", async (name) => {
    const [restart, expected] = cases[name];
    const world = await streamingWorld(mode);
    await showing(world);
    await restart(world);
    await world.quiet();
    expect(texts(world)).toEqual(expected);
    expectNothingOpen(world);
  });

  test.each(["auto", "multi"])("and streams into it again, with streaming = %s", async (streaming) => {
    const world = await streamingWorld(mode);
    await showing(world);
    await world.configure({ channels: { chat: { streaming } } });
    const model = await answering(world, world.crash);
    await model.write("One.\n\nTwo.");
    await pass(world, SECOND);
    await model.end();
    expect(texts(world)).toEqual(["One.\n\nTwo."]);
    expectNothingOpen(world);
  });

  test("with no mark, when the crash came during the call that finishes it", async () => {
    const world = await streamingWorld(mode);
    const model = await showing(world);
    world.platform.fail(mode === "card" ? "finish" : "edit", "hang");
    await model.end();
    await world.crash();
    await world.quiet();
    expect(texts(world)).toEqual(["The answer"]);
    expectNothingOpen(world);
  });
});

describe.each([0, MINUTE])("a turn that is run again marks what may have been seen (keys last %d ms)", (keysMs) => {
  const capabilities = { idempotentForMs: keysMs };

  test("paragraphs that had gone", async () => {
    const world = await streamingWorld("multi", { capabilities });
    await showing(world, "re: hi\n\nAnd");
    await world.crash();
    await world.quiet();
    expect(texts(world)).toEqual(["re: hi", marked("re: hi")]);
  });

  test("a draft that was never confirmed", async () => {
    const world = await streamingWorld("edit", { capabilities });
    world.platform.fail("send", "hang", { applied: true });
    await showing(world, "re: h");
    await world.crash();
    await world.quiet();
    expect(texts(world)).toEqual([unfinished("re: h"), marked("re: hi")]);
  });
});

describe("typing and drafts never cost the answer", () => {
  const faults = { hang: "hang", bug: new TypeError("oops") };
  for (const next of ["retry", "unknown", "plainer", "shorter", "anew", "hold", "fatal"]) faults[next] = refusal(next);

  describe.each(["card", "fading", "edit"])("%s", (mode) => {
    test.each(Object.keys(faults))("%s: it arrives with the clock standing still", async (name) => {
      const world = await streamingWorld(mode);
      world.platform.fail("typing", faults[name], ALWAYS);
      const model = await showing(world, "The");
      const lift = world.platform.fail(UPDATE[mode] ?? "draft", faults[name], ALWAYS);
      await model.write(" answer");
      await pass(world, SECOND);
      lift();
      await model.end();
      expect(texts(world)).toEqual(["The answer"]);
      await pass(world, MINUTE);
      expect(texts(world)).toEqual(["The answer"]);
      expectNothingOpen(world);
    });
  });

  test.each(["card", "edit"])("%s: an update that lands after the answer is undone", async (mode) => {
    const world = await streamingWorld(mode);
    const model = await showing(world, "The");
    const slow = Promise.withResolvers();
    world.platform.fail(UPDATE[mode], slow.promise);
    await model.write(" ans");
    await pass(world, SECOND);
    await model.write("wer");
    await model.end();
    expect(texts(world)).toEqual(["The answer"]);
    slow.resolve();
    await atRest(world);
    await world.quiet();
    expect(texts(world)).toEqual(["The answer"]);
    expectNothingOpen(world);
  });

  test.each([
    ["in time becomes the answer", 0, ["The answer"]],
    ["late is still closed, beside a marked answer", 2 * SECOND, [marked("The answer"), "The answer"]],
  ])("a draft that opens %s", async (_, lateMs, expected) => {
    const world = await streamingWorld("edit");
    const slow = Promise.withResolvers();
    world.platform.fail("send", slow.promise);
    const model = await showing(world);
    model.finish();
    // The wait for the opening call is the only timer that ends two seconds after that call's start.
    await until(() => world.clock.pending().includes(1400));
    await pass(world, lateMs);
    slow.resolve();
    await atRest(world);
    await world.quiet();
    expect(texts(world)).toEqual(expected);
    expectNothingOpen(world);
  });

  test("a handle that the adapter cannot finish does not hide a repeat", async () => {
    const world = await streamingWorld("card");
    const model = await showing(world);
    world.app.channels.get("chat").adapter.draft.finish = undefined;
    world.platform.fail("send", refusal("unknown"), { applied: true });
    await model.end();
    await pass(world, 10 * SECOND);
    expect(texts(world).slice(1)).toEqual(["The answer", marked("The answer")]);
  });

  test("S1: a 429 silences the chat for its wait, and typing is still switched off afterwards", async () => {
    const world = await streamingWorld("buffered");
    world.platform.fail("typing", refusal("retry", { retryAfterMs: 30 * SECOND }), { applied: true });
    const model = await showing(world);
    await pass(world, 10 * SECOND);
    await model.end();
    await pass(world, 19 * SECOND);
    expect([typing(world), states(world)]).toEqual([[true], ["queued"]]);
    await pass(world, SECOND);
    expect([typing(world), texts(world)]).toEqual([[true, false], ["The answer"]]);
  });
});

describe("typing", () => {
  const endings = {
    "an empty answer": (world, model) => model.end(() => world.model.respond(() => "") ?? model.finish()),
    "a failure": (_, model) => model.end(() => model.fail(401, "no")),
    "/stop": (world, model) => model.end(() => world.platform.say("/stop")),
    SIGTERM: (world) => world.stop(),
  };
  test.each(Object.keys(endings))("S6: is refreshed while the model is silent, and stops on %s", async (name) => {
    const world = await streamingWorld("edit");
    const model = await answering(world);
    await pass(world, 10 * SECOND);
    await endings[name](world, model);
    await world.clock.advance(MINUTE);
    expect(typing(world)).toEqual([true, true, true, false]);
  });
});
