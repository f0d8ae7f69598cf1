import { expect, test } from "bun:test";
import { commandNames } from "../../src/commands/table.ts";
import { en } from "../../src/notices/en.ts";
import { zhCN } from "../../src/notices/zh-CN.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

test("commands and their results never reach the model or history", async () => {
  const world = await startWorld();
  await world.ask("one");
  expect(await world.ask("/start")).toBe(en.greeting);
  expect(await world.ask("/whoami", { chat: "ops", thread: "7" })).toBe(
    "Your id: mira (admin)\nChannel: chat\nChat: ops, thread 7\nPerson: 1\nAgent: assistant (the channel's default link)\nCredentials: 0",
  );
  expect(await world.ask("/frobnicate now")).toBe(en.unknownCommand("frobnicate"));
  expect(await world.ask("/constructor")).toBe(en.unknownCommand("constructor"));
  await world.ask("two");
  expect(world.model.requests.map(({ body }) => body.messages.length)).toEqual([2, 4]);
});

test.each(["/help", " /HELP ", "／help", "/help me"])("%p lists every command", async (typed) => {
  const help = await (await startWorld()).ask(typed);
  expect(help.match(/^\/\w+/gm)).toEqual(commandNames.map((name) => `/${name}`));
});

test.each(["/etc/hosts is what?", "/ 2", "a /new idea"])("%p is ordinary text", async (typed) => {
  expect(await (await startWorld()).ask(typed)).toBe(`re: ${typed}`);
});

test("/new takes effect between the messages around it, and survives a crash", async () => {
  const world = await startWorld();
  const held = world.model.hold();
  await world.platform.say("A");
  const stream = await held;
  for (const text of ["B", "/new"]) await world.platform.say(text);
  stream.text("first");
  stream.finish();
  await world.quiet();
  await world.crash();
  await world.ask("C");
  expect(world.platform.texts()).toEqual(["first", "re: B", en.newSession, "re: C"]);
  expect(world.model.requests.map(({ body }) => body.messages.length)).toEqual([2, 4, 2]);
});

test("/status answers while the model is busy", async () => {
  const world = await startWorld();
  const held = world.model.hold();
  await world.platform.say("A");
  await held;
  await world.platform.say("B");
  await world.platform.say("C", { from: "teo" });
  await until(() => world.status().models[0].waiting === 1);
  await world.platform.say("/status");
  await until(() => world.platform.sent.length > 0);
  expect(world.platform.texts()).toEqual([
    en.status({ agent: "assistant", model: "local", answering: true, waiting: 1, modelQueue: 1 }),
  ]);
});

test("a command for another bot is left to that bot", async () => {
  const { tg, trace } = await startWorld({ telegram: true });
  tg.say({ from: 5002, chat: -100500, text: "/new@other_bot" });
  tg.say({ from: 5002, chat: -100500, text: "/new@pike_bot" });
  await until(() => tg.messages(-100500).length > 0);
  expect(tg.messages(-100500).map(({ text }) => text)).toEqual([en.newSession]);
  expect(
    trace()
      .map(({ verdict, reason }) => reason ?? verdict)
      .toSorted(),
  ).toEqual(["not-addressed", "replied"]);
});

test("Telegram's menu comes from the same table, and follows the language", async () => {
  const world = await startWorld({ telegram: true });
  const menu = (notices) => commandNames.map((command) => ({ command, description: notices.commands[command] }));
  const published = () =>
    world.tg.calls.filter(({ method }) => method === "setMyCommands").map(({ params }) => params.commands);
  await until(() => published().length === 1);
  await world.configure({ server: { language: "zh-CN" } });
  await until(() => published().length === 2);
  expect(published()).toEqual([menu(en), menu(zhCN)]);
});
