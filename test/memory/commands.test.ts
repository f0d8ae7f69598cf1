import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { operatorCall } from "../../src/commands/outside.ts";
import { prepare } from "../../src/commands/typed.ts";
import { memoryErrors } from "../../src/config/features/memory.ts";
import { browseMemories, editMemory, forgetMemory, publishMemory, shareMemory } from "../../src/memory/operator.ts";
import { until } from "../support/clock.ts";
import { memoryWorld } from "./support.ts";

const [teo, ops] = [{ from: "teo" }, { chat: "ops" }];

async function operate({ app }, verb, input, place = {}) {
  const prepared = await prepare(
    app,
    await operatorCall(app, place, new AbortController().signal),
    `memory.${verb}`,
    input,
  );
  return "run" in prepared ? prepared.run() : prepared;
}

test("a bad id, scope, time or right is named, and changes nothing", async () => {
  const world = await memoryWorld({ memory: { max_bytes: 100, max_per_account: 2 } });
  await world.add("scope=conversation name=rules be kind", ops);
  await world.say("/memory share lunch is at noon");
  const rows = () =>
    JSON.stringify(world.app.store.all("SELECT * FROM memories m JOIN memory_shelves s ON s.id = m.shelf"));
  const before = rows();
  for (const [words, cause, where = teo] of [
    ["forget", "Give a memory's id"],
    ["forget 1e3", "Give a memory's id"],
    ["forget 99999999999999999999", "Give a memory's id"],
    ["forget 99", "There is no memory 99"],
    ["forget name=plan", "no note named plan"],
    ["forget 2", "Only an admin may change"],
    ["add scope=conversation name=rules be rude", "Only an admin may change", { ...ops, ...teo }],
    ["add", "text to remember is missing"],
    [`add ${"长".repeat(34)}`, "limit is 100 bytes"],
    ["add scope=world x", "Choose from: session, conversation, user, channel, agent, global"],
    ["list scope=world", "That scope"],
    ["list before=x", "Give a memory's id"],
    ["add scope=agent x", "Only an admin may write to the agent scope"],
    ["add name=../x y", "A note's name"],
    ["add pinned=maybe x", "pinned=yes"],
    ["add expires=soon x", "no expiry time"],
    ["add expires=2030-02-30 x", "no expiry time"],
    ["add expires=999999999w x", "no expiry time"],
    ["add expires=2001-01-01 x", "passed already"],
    ["add x", "stands for one person", { ...ops, from: "all", role: "anonymous" }],
    ["share x", "Only an admin"],
    ["share scope=user x", "Choose from: channel, agent, global", {}],
    ["add my PIN is 4417 sensitive=yes", "Write sensitive=VALUE before the text"],
    ["add sensitve=yes HIV positive", "Write sensitive=VALUE"],
    ["add sensitive: yes HIV positive", "Write sensitive=VALUE"],
    ["add expires= 1d x", "Write expires=VALUE"],
    ["share 1 scope=channel", "Write scope=VALUE", {}],
    ["share 1 2", "Give one id", {}],
    ["add one too many", "has 2 memories", {}],
  ])
    expect(await world.say(`/memory ${words}`, where)).toContain(cause);
  expect((await operate(world, "add", { text: "x", sensitve: true })).text).toContain('Did you mean "sensitive"?');
  expect((await operate(world, "add", { text: "x", scope: "user" }, { channel: "chat", ...ops })).text).toContain(
    "nobody in that chat",
  );
  expect(rows()).toBe(before);
  expect(await world.say('/memory add "ssh with name=root"', { from: "ann" })).toContain("name=root");

  await world.configure({ agents: { assistant: { memory_writers: "everyone" } } });
  expect(await world.say("/memory add scope=agent expires=2099-03-01T09:00+08:00 x", teo)).toContain(
    "(agent, private, until Sun 2099-03-01 01:00 +00:00)",
  );
  const channels = { a: { organization: "Acme" }, b: { organization: "acme " }, c: { organization: "Acme" }, d: 1 };
  expect([...memoryErrors({ channels })].map(({ path }) => path[1])).toEqual(["b"]);
});

test("no write reclassifies a memory, and the operator borrows nobody's", async () => {
  const world = await memoryWorld();
  await world.add("name=plan secret");
  await world.add("name=plan public", ops);
  expect(await world.say("/memory list")).toBe(
    "#2 (user, its chat only) plan: public\n#1 (user, private) plan: secret",
  );
  await world.say(JSON.stringify({ action: "patch", id: 2, text: "secret too" }));
  await world.say(`/auth grant ${/grant (\S+)/.exec(world.platform.sent.at(-1).text)[1]}`);
  expect(world.lastRequest()).toContain("read in another chat");
  expect(await world.say("/memory list", ops)).not.toContain("secret");

  const miras = { channel: "chat", chat: "mira" };
  expect((await operate(world, "list", {}, miras)).data.memories).toEqual([]);
  await operate(world, "set", { scope: "conversation", text: "speak slowly" }, miras);
  expect(await world.sees("hi")).toContain("speak slowly");
  expect(world.app.memories.exportOf([world.accountOf({})])).toHaveLength(3);

  const { id } = (await operate(world, "set", { name: "todo", text: "one" })).data;
  await operate(world, "set", { name: "todo", text: "two\nthree" });
  await operate(world, "patch", { name: "todo", pinned: true });
  expect((await operate(world, "get", { name: "TODO" })).data).toMatchObject({ id, text: "two\nthree", pinned: true });
  expect((await operate(world, "list", { query: "one" })).data.memories).toEqual([]);
  expect((await operate(world, "patch", { id })).reason).toBe("bad-input");

  const { app } = world;
  await expect(shareMemory(app, 1, { scope: "global" })).rejects.toThrow("only its author");
  await shareMemory(app, 2, { scope: "channel" });
  await editMemory(app, 2, { text: "edited" });
  const to = { scope: "agent", agent: "assistant", channel: "work" };
  for (const _ of [1, 2]) await publishMemory(app, to, { text: "published" });
  expect((await world.say("/memory list", teo)).match(/\w+$/gm)).toEqual(["published", "edited"]);
  await forgetMemory(app, 2);
  await expect(forgetMemory(app, 2)).rejects.toThrow("no memory 2");
  const page = (filter) => browseMemories(app, { limit: 2, ...filter });
  expect(page({ before: page({}).older }).memories.map(({ id }) => id)).toEqual([3, 1]);
  expect(page({ account: world.accountOf({}), text: "SECRET", scope: "user" }).memories).toHaveLength(1);
});

test("what the operator notes for a chat is read there, and the hint to share it is the shell's", async () => {
  const world = await memoryWorld();
  await world.say("hi", ops);
  const place = { channel: "chat", ...ops };
  await operate(world, "set", { text: "stand-up at ten" }, place);
  expect(await world.say("/memory list", { ...ops, ...teo })).toContain("stand-up at ten");
  const { text } = await operate(world, "set", { text: "closes at six", scope: "agent" }, place);
  expect(text).toEndWith("turnpike mem share 2 --channel chat --chat ops");
  expect((await operate(world, "share", { id: 2 }, place)).data.visibility).toBe("shared");
});

test("an agent's add asks before it changes anything but its own note for this person", async () => {
  const world = await memoryWorld();
  const add = async (input, where?) => {
    const reply = await world.say(JSON.stringify({ action: "add", ...input }), where);
    return /This changes:\n(.*)/.exec(reply)?.[1] ?? reply;
  };
  await world.add("name=will all goes to the cat");
  await world.add("I like tea");
  const before = await world.say("/memory list");
  expect(await add({ name: "will", text: "x" })).toBe("#1 (user, private) will: all goes to the cat");
  expect(await add({ name: "will", text: "all goes to the cat" })).toStartWith("#1 ");
  expect(await add({ text: "I like tea", expires: "1m" })).toBe("#2 (user, private) I like tea");
  expect(await add({ text: "I like tea" })).toBe("ok");
  expect(await world.say("/memory list")).toBe(before);

  const rota = { scope: "conversation", name: "rota" };
  for (const text of ["Ann", "Teo"]) expect(await add({ ...rota, text }, { ...ops, from: "ann" })).toBe("ok");
  await world.say(JSON.stringify({ action: "add", ...rota, text: "nobody" }), ops);
  expect(await world.say("/memory list conversation", ops)).toEndWith("rota: Teo");
});

test("a quote of a listing gives the model its ids, and none of its words", async () => {
  const world = await memoryWorld();
  await world.add("sensitive=yes zqsecret");
  await world.say("/remind in 5h zqsecret");
  for (const command of ["/memory list", "/remind list"]) {
    const text = await world.say(command);
    const { id } = world.platform.sent.at(-1);
    for (const parts of [[], [{ type: "text", text }]]) await world.say("thanks", { quote: { id, parts } });
  }
  expect(world.lastRequest().match(/\(not shown\)/g)).toHaveLength(4);
  expect(world.lastRequest()).not.toContain("zqsecret");
});

test("the tool's search names the document that a passage is from", async () => {
  const world = await memoryWorld();
  mkdirSync(join(world.folder, "docs"));
  writeFileSync(join(world.folder, "docs/leave.md"), "年假每年十五天。");
  await world.configure({ agents: { assistant: { knowledge: "docs" } } });
  await until(async () => (await world.app.knowledge.search("assistant", "年假", 1)).length > 0);
  await world.add("我的年假还剩三天");
  expect(await world.tool({ action: "search", text: "年假" })).toMatch(/^#1 .*三天"\nFrom "leave\.md.*十五天/);
});
