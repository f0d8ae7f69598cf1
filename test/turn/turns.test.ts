import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { contents } from "../agents/support.ts";
import { until } from "../support/clock.ts";
import { lastWords, startWorld } from "../support/world.ts";

describe("a conversation", () => {
  test("is answered from Telegram, with one model call for a plain hi (M8)", async () => {
    const { tg, model } = await startWorld({ telegram: true });
    tg.say({ from: 5001, name: "Mira", text: "hi" });
    await until(() => tg.messages(5001).length > 0);
    expect(tg.messages(5001).map(({ text }) => text)).toEqual(["re: hi"]);
    expect(model.requests.map(({ body }) => body.messages)).toEqual([
      [
        { role: "system", content: "Be brief." },
        { role: "user", content: "[Mon 2027-01-04 09:00 +00:00, from Mira]\nhi" },
      ],
    ]);
  });

  test("only appends to its prompt, also across a crash", async () => {
    const world = await startWorld();
    await world.ask("one");
    await world.clock.advance(MINUTE);
    await world.crash();
    await world.ask("two");
    const [first, second] = world.model.requests.map(({ body }) => body.messages);
    expect(second.slice(0, first.length)).toEqual(first);
    expect(contents(world.model.requests[1])).toEqual(["Be brief.", "one", "re: one", "two"]);
  });

  test("keeps threads and chats apart", async () => {
    const world = await startWorld();
    await world.ask("in eleven", { chat: "ops", thread: "11", addressee: "self" });
    await world.ask("in twelve", { chat: "ops", thread: "12", addressee: "self" });
    await world.ask("in private");
    expect(world.model.requests.map((request) => contents(request).length)).toEqual([2, 2, 2]);
    expect(world.platform.sent.map(({ chat, thread }) => [chat, thread])).toEqual([
      ["ops", "11"],
      ["ops", "12"],
      ["mira", undefined],
    ]);
  });

  test("says how to set a model when there is none, in the server's language", async () => {
    const world = await startWorld({ config: { models: undefined, agents: { assistant: { model: undefined } } } });
    expect(await world.ask("hi")).toBe(en.noModel);
    await world.configure({ server: { language: "zh-CN" } });
    expect(await world.ask("hi")).toStartWith("还没有设置模型");
    expect(world.trace().at(-1)).toMatchObject({ verdict: "failed", reason: "no-model" });
  });

  test("is not broken, nor emptied, by a message that is too long for the model", async () => {
    const world = await startWorld({ model: { contextTokens: 1024 } });
    await world.ask("my name is Mira");
    expect(await world.ask("x".repeat(20_000))).toBe(en.modelFailed.overflow);
    expect(await world.ask("and now?")).toBe("re: and now?");
    expect(contents(world.model.requests.at(-1))).toEqual([
      "Be brief.",
      "my name is Mira",
      "re: my name is Mira",
      "and now?",
    ]);
  });
});

describe("D10: writing during a turn", () => {
  test("B, C and D become one next turn, in order, and the first answer still arrives", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("A");
    const stream = await held;
    for (const text of ["B", "C", "D"]) await world.platform.say(text);
    expect(world.model.requests).toHaveLength(1);
    stream.text("first");
    stream.finish();
    await world.quiet();
    expect(world.platform.texts()).toEqual(["first", "re: D"]);
    expect(contents(world.model.requests[1])).toEqual(["Be brief.", "A", "first", "B\nC\nD"]);
    expect(world.trace().map(({ verdict }) => verdict)).toEqual(["replied", "replied", "replied", "replied"]);
  });

  test("each member of a group gets a turn of their own, one at a time", async () => {
    const world = await startWorld({ config: { models: { local: { concurrency: 4 } } } });
    const inGroup = (from) => ({ from, chat: "ops", addressee: "self" });
    const held = world.model.hold();
    await world.platform.say("A", inGroup("mira"));
    const stream = await held;
    await world.platform.say("B", inGroup("teo"));
    await world.platform.say("C", inGroup("mira"));
    await world.platform.say("D", inGroup("teo"));
    expect(world.model.requests).toHaveLength(1);
    stream.text("first");
    stream.finish();
    await world.quiet();
    expect(world.model.requests.map((request) => contents(request).at(-1))).toEqual(["A", "B\nD", "C"]);
  });

  test("/stop skips the queue and aborts the model's request with the clock standing still", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("A");
    (await held).text("The answer is");
    await world.platform.say("B");
    await world.platform.say("/stop");
    await until(() => world.model.requests[0].aborted);
    await world.quiet();
    expect(world.platform.texts().toSorted()).toEqual([en.stopped, "re: B"]);
    expect(world.trace().map(({ verdict }) => verdict)).toEqual(["stopped", "replied", "replied"]);
    expect(contents(world.model.requests[1])[2]).toEndWith("[This answer was interrupted.]");
  });

  test("/stop leaves other people's turns and the sender's other conversations alone", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("A", { chat: "ops", addressee: "self" });
    const stream = await held;
    await world.platform.say("/stop", { chat: "ops", from: "teo" });
    await world.platform.say("/stop");
    await until(() => world.platform.sent.length === 2);
    stream.text("still here");
    stream.finish();
    await world.quiet();
    expect(world.platform.texts()).toEqual([en.nothingToStop, en.nothingToStop, "still here"]);
  });

  test("/stop takes back a message that is still waiting for its turn", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("A", { chat: "ops", addressee: "self" });
    const stream = await held;
    await world.platform.say("B", { chat: "ops", from: "teo", addressee: "self" });
    await world.platform.say("/stop", { chat: "ops", from: "teo" });
    await until(() => world.platform.sent.length === 1);
    stream.text("done");
    stream.finish();
    await world.quiet();
    expect(world.platform.texts()).toEqual([en.stopped, "done"]);
    expect(world.trace().map(({ verdict }) => verdict)).toEqual(["replied", "stopped", "replied"]);
  });

  test("an agent that dies leaves a reason, and the chat is not busy", async () => {
    const world = await startWorld({ config: { models: { local: { retry_seconds: 0 } } } });
    await world.ask("A");
    await world.model.down();
    expect(await world.ask("B")).toBe(en.modelFailed.unreachable);
    expect(world.trace().at(-1)).toMatchObject({ verdict: "failed", reason: "model-unreachable" });
    expect(world.trace().at(-1).detail).toContain("base_url");
    world.model.up();
    expect(await world.ask("C")).toBe("re: C");
    expect(contents(world.model.requests.at(-1)).at(-1)).toBe("B\n\nC");
  });

  test("a flood past the limit is refused, and the chat is told once", async () => {
    const world = await startWorld({ config: { turns: { max_waiting: 3 } } });
    const held = world.model.hold();
    await world.platform.say("1");
    const stream = await held;
    for (const text of "234567") await world.platform.say(text);
    stream.text("first");
    stream.finish();
    await world.quiet();
    expect(world.platform.texts()).toEqual(["first", "re: 3", en.tooManyWaiting]);
    expect(world.trace().filter(({ reason }) => reason === "too-many-waiting")).toHaveLength(4);
  });
});

describe("a slow model", () => {
  test("M1: four minutes of silence, then a token a second for five, works on default settings", async () => {
    const { model, platform, clock, quiet } = await startWorld();
    const held = model.hold();
    await platform.say("hi");
    const stream = await held;
    await clock.advance(4 * MINUTE);
    expect(platform.callsOf("typing").length).toBeGreaterThan(50);
    for (let second = 0; second < 300; second++) {
      stream.text("x");
      await Bun.sleep(1);
      await clock.advance(SECOND);
    }
    stream.finish();
    await quiet();
    expect(platform.texts()).toEqual(["x".repeat(300)]);
    expect(model.requests).toHaveLength(1);
    expect(platform.callsOf("typing").at(-1).on).toBe(false);
  });

  test("M8: three people share one slot in order, and waiting does not count towards the deadline", async () => {
    const world = await startWorld({ config: { models: { local: { first_token_seconds: 60 } } } });
    const streams = [world.model.hold(), world.model.hold(), world.model.hold()];
    for (const from of ["mira", "teo", "ann"]) await world.platform.say(from, { from });
    for (const [index, held] of streams.entries()) {
      const stream = await held;
      await world.clock.advance(50 * SECOND);
      expect(world.model.requests).toHaveLength(index + 1);
      stream.text(lastWords(world.model.requests[index].body));
      stream.finish();
    }
    await world.quiet();
    expect(world.platform.texts()).toEqual([en.queued, en.queued, "re: mira", "re: teo", "re: ann"]);
    expect(world.platform.texts("mira")).toEqual(["re: mira"]);
  });
});

describe("a restart", () => {
  test("D2: a text and a file that were acknowledged are handled once after a crash, and the cursor is kept", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("read this", { cursor: "c1" });
    await held;
    const file = { type: "file", name: "a.pdf", source: { kind: "reference", reference: "f1" } };
    await world.platform.say("", { parts: [file], cursor: "c2" });
    await world.crash();
    await world.quiet();
    expect(world.platform.connections.get("chat").cursor).toBe("c2");
    expect(world.platform.texts()).toEqual([
      expect.stringMatching(/^re: /),
      en.mediaFailed("a.pdf", en.media.download),
    ]);
    expect(world.model.requests).toHaveLength(2);
    expect(contents(world.model.requests[1]).at(-1)).toContain("read this");
    expect(world.model.requests[1].body.messages.at(-1).content).toContain("a.pdf");
  });

  test("D2: Telegram's offset does not move while the database takes no writes", async () => {
    const world = await startWorld({ telegram: true });
    await until(() => world.tg.polling());
    world.app.store.run("PRAGMA query_only = ON");
    world.tg.say({ from: 5001, text: "hi" });
    await until(() => world.health("tg").state === "retrying");
    expect(world.tg.pending()).toBe(1);
    expect(world.status()).toMatchObject({ ok: false, storeFault: expect.stringContaining("readonly") });
    world.app.store.run("PRAGMA query_only = OFF");
    await world.advanceUntil(() => world.tg.messages(5001).length > 0, { stepMs: 100 });
    expect(world.tg.messages(5001).map(({ text }) => text)).toEqual(["re: hi"]);
  });

  test("an answer that the disk refuses is kept until it can be stored", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("hi");
    const stream = await held;
    world.app.store.run("PRAGMA query_only = ON");
    stream.text("kept");
    stream.finish();
    await until(() => world.app.store.fault);
    world.app.store.run("PRAGMA query_only = OFF");
    await world.advanceUntil(() => world.platform.sent.length > 0);
    expect(world.platform.texts()).toEqual(["kept"]);
    expect(world.model.requests).toHaveLength(1);
  });

  test("SIGTERM lets a short turn finish, and leaves a long one for the next start", async () => {
    const world = await startWorld({ config: { models: { local: { concurrency: 2 } } } });
    const [short, long] = [world.model.hold(), world.model.hold()];
    await world.platform.say("short");
    const stream = await short;
    await world.platform.say("long", { from: "teo" });
    (await long).text("half of");
    const stopped = world.app.stop();
    stream.text("finished");
    stream.finish();
    await until(() => world.platform.sent.length === 1);
    await world.clock.advance(5 * SECOND);
    await stopped;
    await world.start();
    await world.quiet();
    expect(world.platform.texts()).toEqual(["finished", "re: long"]);
    expect(contents(world.model.requests[2])).toEqual(["Be brief.", "long"]);
  });

  test("orderly stops never count against a message", async () => {
    const world = await startWorld();
    let held = world.model.hold();
    await world.platform.say("patience");
    for (let stops = 0; stops < 6; stops++) {
      await held;
      await world.stop();
      if (stops < 5) held = world.model.hold();
      await world.start();
    }
    await world.quiet();
    expect(world.platform.texts()).toEqual(["re: patience"]);
  });

  test("a message that kills the process every time is set aside, and those beside it are not", async () => {
    const world = await startWorld({ config: { models: { local: { concurrency: 4 } } } });
    const asked = (word) => world.model.requests.filter(({ body }) => lastWords(body).includes(word)).length;
    // The bystander is slow enough to be running at each of the first crashes.
    world.model.respond((body) =>
      lastWords(body).includes("poison") || asked("poison") < 4 ? undefined : lastWords(body),
    );
    await world.platform.say("poison");
    await world.platform.say("bystander", { from: "teo" });
    await until(() => asked("bystander") === 1);
    for (let crashes = 1; crashes <= 4; crashes++) {
      await until(() => asked("poison") === crashes);
      await world.crash();
    }
    await world.quiet();
    expect(world.platform.texts("mira")).toEqual([en.setAside]);
    expect(world.platform.texts("teo")).toEqual(["re: bystander"]);
    expect(world.trace()[0]).toMatchObject({ verdict: "failed", reason: "set-aside" });
    expect(await world.ask("hello again")).toBe("re: hello again");
  });
});
