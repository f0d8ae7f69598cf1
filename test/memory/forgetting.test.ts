import { expect, test } from "bun:test";
import { putMemory, selectMemories } from "../../src/memory/rows.ts";
import { until } from "../support/clock.ts";
import { begin, finish } from "../support/flows.ts";
import { memoryWorld } from "./support.ts";

const summaries = (world) => world.app.store.all("SELECT summary FROM sessions WHERE summary IS NOT NULL");

test("P3: a forgotten memory leaves the index, every history, receipts and summaries", async () => {
  const world = await memoryWorld({
    links: [{ channel: "chat", chat: "ops", agent: "assistant", history: "per-sender" }],
  });
  await world.say("/memory share the vault opens with zq4417");
  await world.say("/memory share lunch is at noon");
  const places = [{}, { chat: "ops" }, { chat: "ops", from: "teo" }, { chat: "ops", thread: "t" }];
  for (const where of places) expect(await world.sees("vault?", where)).toContain("zq4417");
  expect(await world.tool({ action: "search", text: "vault" })).toContain("zq4417");
  world.model.respond(() => "We spoke of zq4417.");
  await world.say("/compact", places[2]);
  expect(summaries(world)).toHaveLength(1);
  world.model.respond(() => "ok");

  expect(await world.say("/memory forget 1")).toBe("Forgot memory 1.");
  expect(world.trace().at(-1).memory.forgotten).toEqual([1]);
  expect(world.stored()).not.toContain("zq4417");
  for (const where of places) expect((await world.sees("vault?", where)).match(/zq4417|noon/g)).toEqual(["noon"]);
});

test("a turn or a summary that is running loses it too", async () => {
  const world = await memoryWorld();
  for (const earlier of [false, true]) {
    const id = await world.add("the code is zq4417");
    if (earlier) await world.say("code?");
    const stream = await begin(world, "code?");
    expect(world.lastRequest()).toContain("zq4417");
    stream.text("It is zq4417");
    await world.say(`/memory forget ${id}`);
    expect(world.lastRequest()).not.toContain("zq4417");
    expect(world.stored()).not.toContain("zq4417");
    expect(world.trace().at(-2).verdict).toBe("replied");
  }

  const id = await world.add("the code is zq4417");
  await world.say("code?");
  const stream = await begin(world, "/compact");
  await world.platform.say(`/memory forget ${id}`);
  await until(() => !world.app.store.get("SELECT 1 FROM memories"));
  finish(stream, "The code is zq4417.");
  await world.quiet();
  expect(world.trace().at(-2).reason).toBe("purged");
  expect(world.stored()).not.toContain("zq4417");
});

test("an agent forgets and shares only once the person confirms", async () => {
  const world = await memoryWorld();
  const confirm = () => world.say(`/auth grant ${/grant (\S+)/.exec(world.platform.sent.at(-1).text)[1]}`);
  await world.say(JSON.stringify({ action: "share", text: "lunch is at noon" }));
  expect(await world.sees("lunch?", { from: "teo" })).not.toContain("noon");
  await world.say(`/auth grant ${/grant (\S+)/.exec(world.platform.sent.map(({ text }) => text).join("\n"))[1]}`);
  expect(await world.sees("lunch?", { from: "teo" })).toContain("noon");
  expect(await world.tool({ action: "share", id: 1 })).toStartWith("Give the text");

  await world.say(JSON.stringify({ action: "forget", id: 1 }));
  expect(await world.say("/memory list", { from: "teo" })).toContain("noon");
  await world.say("/auth list");
  await world.say(JSON.stringify({ action: "forget", id: 1, scope: "agent" }));
  await confirm();
  expect(world.lastRequest()).toContain("Forgot memory 1.");
  const calls = world.app.store.all(
    "SELECT entry FROM history WHERE entry ->> 'role' != 'user' UNION SELECT call FROM tool_calls UNION SELECT call || input FROM approvals",
  );
  expect(JSON.stringify(calls)).not.toContain("noon");
  expect(await world.sees("lunch?", { from: "teo" })).not.toContain("noon");
});

test("P2: memory follows a link and no look-alike, and unlinking takes it back both ways", async () => {
  const world = await memoryWorld();
  const [home, work, stranger] = ["chat", "work", "far"].map((channel) => ({ channel, from: "5001", name: "Mira" }));
  await world.add("home is zq1111", home);
  await world.add("work is zq2222", work);
  const seen = async (where) => [...new Set((await world.sees("hello", where)).match(/zq\d+/g))].sort();
  expect(await seen(work)).toEqual(["zq2222"]);
  await world.link(1, home, work);
  expect(await world.tool({ action: "list" }, home)).toContain("zq2222");
  for (const where of [home, work]) expect(await seen(where)).toEqual(["zq1111", "zq2222"]);
  expect(await seen(stranger)).toEqual([]);

  await world.unlink(work, [home]);
  expect(JSON.stringify(world.app.store.all("SELECT result FROM tool_calls"))).not.toContain("zq2222");
  expect([await seen(home), await seen(work)]).toEqual([["zq1111"], ["zq2222"]]);

  const { store, memories } = world.app;
  const accounts = [world.accountOf(home)];
  expect(memories.exportOf(accounts)).toMatchObject([{ text: "home is zq1111", scope: "user", private: true }]);
  await store.commit(() => memories.erase(accounts));
  expect([...new Set(world.stored().match(/zq\d+/g))]).toEqual(["zq2222"]);
});

test.each([3, 600])("erasing %i memories leaves none of their words in the index's pages", async (count) => {
  const world = await memoryWorld();
  const { store, memories } = world.app;
  await world.add("keeps bees", { from: "teo" });
  const [first] = selectMemories(store, "m.id = $id", { id: await world.add("龘") });
  await store.note(() => {
    for (let index = 1; index < count; index++) putMemory(world.app, { ...first, text: `龘 ${index}` });
  });
  const traces = () => store.all("SELECT 1 FROM memory_words_data WHERE instr(block, CAST('龘' AS BLOB))").length;
  expect(traces()).toBeGreaterThan(0);
  await store.commit(() => memories.erase([first.author]));
  expect(traces()).toBe(0);
  expect(store.get("SELECT v FROM memory_words_config WHERE k = 'secure-delete'").v).toBe(1);
  expect(await world.say("/memory list bees", { from: "teo" })).toContain("keeps bees");
});
