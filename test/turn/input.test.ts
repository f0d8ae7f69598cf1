import { describe, expect, onTestFinished, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { DAY } from "../../src/runtime/clock.ts";
import { mcpSimulator } from "../simulators/mcp.ts";
import { until } from "../support/clock.ts";
import { asked, begin, drained, finish, prompt, reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

const CORRECTED = /]\na poem\n\[A correction to the above:]\nin French$/;

describe("/steer", () => {
  /** A turn whose tool runs until `release` is called. */
  async function duringTool() {
    const { promise, resolve: release } = Promise.withResolvers();
    const mcp = mcpSimulator({ tools: { book: () => promise } });
    onTestFinished(mcp.stop);
    const assistant = { tools: ["rail"], auto_approve: ["rail"] };
    const world = await startWorld({ config: { mcp: { rail: { url: mcp.url } }, agents: { assistant } } });
    world.model.next(() => ({ calls: [{ name: "rail_book", input: { seats: 1 } }] }));
    await world.platform.say("a poem");
    await until(() => mcp.calls.length === 1);
    return { world, mcp, release };
  }

  test("aborts the request and asks again with the correction, and the one answer takes the same draft", async () => {
    const world = await startWorld({ telegram: true });
    const { tg, model } = world;
    const mira = { chat: -100500, from: 5001 };
    const held = model.hold();
    tg.say({ ...mira, text: "a poem", mention: true });
    (await held).text("Roses are red");
    await world.advanceUntil(() => world.app.store.get("SELECT 1 FROM drafts WHERE handle IS NOT NULL"), {
      stepMs: 10,
    });
    const [draft] = tg.messages(mira.chat);
    tg.say({ ...mira, text: "/steer in French" });
    await drained(world);
    await until(() => model.requests[0].aborted);
    expect(tg.messages(mira.chat)).toMatchObject([{ id: draft.id, text: "re: in French" }]);
    expect(asked(world)).toMatch(CORRECTED);
    expect(new Set(world.trace().map(({ turn }) => turn)).size).toBe(1);

    tg.say({ ...mira, text: "thanks", mention: true });
    await drained(world);
    expect(prompt(world).match(/a poem|Roses/g)).toEqual(["a poem"]);
  });

  test("goes ahead of a command that was waiting", async () => {
    const world = await startWorld();
    await begin(world, "a poem");
    for (const text of ["/new", "/steer in French"]) await world.platform.say(text);
    await world.quiet();
    expect(world.platform.texts()).toEqual(["re: in French", en.newSession]);
    expect(asked(world)).toMatch(CORRECTED);
  });

  test("lets a running tool finish, and does not run it again", async () => {
    const { world, mcp, release } = await duringTool();
    await world.platform.say("/steer in French");
    world.model.next(() => ({ calls: [{ name: "rail_book", input: { seats: 1 } }] }));
    release("seat 14");
    await world.quiet();
    expect(asked(world, 1)).toMatch(CORRECTED);
    expect(world.model.requests[1].body.messages.at(-1)).toMatchObject({ role: "tool", content: "seat 14" });
    expect([mcp.calls.length, world.platform.texts()]).toEqual([1, ["re: in French"]]);
  });

  test("survives a crash", async () => {
    const { world, mcp } = await duringTool();
    await world.platform.say("/steer in French");
    await world.crash();
    await world.quiet();
    expect(asked(world)).toMatch(CORRECTED);
    expect([mcp.calls.length, world.platform.texts()]).toEqual([1, ["re: in French", en.toolInterrupted("rail/book")]]);
  });

  test("leaves another person's turn alone", async () => {
    const world = await startWorld();
    const stream = await begin(world, "a poem", { chat: "ops", from: "teo", addressee: "self" });
    await world.platform.say("/steer in French", { chat: "ops", from: "mira" });
    finish(stream, "Roses");
    await world.quiet();
    expect(world.platform.texts()).toEqual(["Roses", "re: in French"]);
    expect(asked(world)).toEndWith("from mira]\nin French");
  });

  test("is an ordinary message with no turn running, and explains itself with no text", async () => {
    const world = await startWorld();
    expect(await world.ask("/steer in French")).toBe("re: in French");
    expect(asked(world)).not.toContain("correction");
    expect(await world.ask("/steer")).toBe(en.steerUsage);
  });

  test("is stopped with its turn while a tool runs", async () => {
    const { world } = await duringTool();
    for (const text of ["/steer in French", "/stop"]) await world.platform.say(text);
    await world.quiet();
    expect(reasons(world)).toEqual(["stopped", "stopped", "replied"]);
    expect(world.model.requests).toHaveLength(1);
  });

  // The draft holds the corrected turn, so that it can be let go at each step of the /stop.
  test.each([0, 1, 2, 3, 4])("is stopped by a /stop that comes %d ticks before it would run again", async (ticks) => {
    const world = await startWorld({ platform: { capabilities: { streaming: "edit" } } });
    const { promise: slow, resolve: release } = Promise.withResolvers();
    world.platform.fail("send", slow);
    world.model.respond(() => {});
    (await begin(world, "a poem")).text("Roses");
    await world.advanceUntil(() => world.platform.callsOf("send").length > 0, { stepMs: 10 });
    await world.platform.say("/steer in French");
    const stopped = world.platform.say("/stop");
    for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
    release();
    await stopped;
    await world.quiet();
    expect(reasons(world)).toEqual(["stopped", "stopped", "replied"]);
    expect(world.platform.texts().at(-1)).toBe(en.stopped);
  });
});

describe("injected context", () => {
  const from = { chat: "home", sender: { id: "door" } };
  const post = async (world, body, options?) =>
    world.api.post(world.webhookUrl(), { ...from, ...body }, { wait: true, ...options });
  const say = async (world, body, options?) => (await post(world, body, options)).json();

  test("wakes nothing, runs no command, lasts, and is given once", async () => {
    const world = await startWorld({ native: true });
    const silent = { outcome: "silent", reason: "context", replies: [] };
    for (const _retry of [1, 2])
      expect(await say(world, { text: "the door opened", context_only: true }, { id: "once" })).toEqual(silent);
    expect((await post(world, { text: "/new", context_only: true }, { wait: false })).status).toBe(202);
    await world.crash(() => world.clock.advance(2 * DAY));
    await world.quiet();
    expect([world.model.requests, world.api.replies]).toEqual([[], []]);
    expect(reasons(world).toSorted()).toEqual(["context", "context", "duplicate"]);

    expect(await say(world, { text: "any news?" })).toMatchObject({ replies: [{ text: "re: any news?" }] });
    expect(asked(world)).toStartWith(
      '[For your information, from door: "the door opened"]\n[For your information, from door: "/new"]\n',
    );
    await say(world, { text: "and now?" });
    expect(prompt(world).match(/the door opened/g)).toHaveLength(1);
  });

  test("that comes during a turn leaves it alone, and waits for the next", async () => {
    const world = await startWorld();
    const stream = await begin(world, "one");
    await world.platform.say("it rains", { contextOnly: true });
    finish(stream, "first");
    await world.quiet();
    expect(world.model.requests).toHaveLength(1);
    await world.ask("two");
    expect(asked(world)).toContain("it rains");
  });

  test("that is larger than the model's context is cut, and breaks no turn", async () => {
    const world = await startWorld({ native: true, model: { contextTokens: 2048 } });
    await say(world, { text: "茶".repeat(4000), context_only: true });
    expect(await say(world, { text: "hi" })).toMatchObject({ outcome: "replied" });
    expect(asked(world)).toMatch(/茶\\n\[Cut off: \d+ more bytes/);
  });

  test("needs access like any message", async () => {
    const world = await startWorld({ native: true, config: { channels: { api: { allow_users: ["mira"] } } } });
    expect(await say(world, { text: "psst", context_only: true })).toMatchObject({ reason: "user-not-allowed" });
  });
});

test("follow-ups that quote at length are not merged past what a small model holds", async () => {
  const world = await startWorld();
  const stream = await begin(world, "first");
  const quote = { sender: { id: "teo" }, parts: [{ type: "text", text: "word ".repeat(200) }] };
  for (let count = 0; count < 20; count++) await world.platform.say(`and ${count}?`, { quote });
  finish(stream, "done");
  await world.quiet();
  expect(new Set(reasons(world))).toEqual(new Set(["replied"]));
});
