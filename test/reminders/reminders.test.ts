import { expect, test } from "bun:test";
import { findAccount } from "../../src/people/accounts.ts";
import { cancelReminder, listSchedules, reminderPage } from "../../src/reminders/listing.ts";
import { DAY, HOUR, MINUTE } from "../../src/runtime/clock.ts";
import { sweep } from "../../src/store/retention.ts";
import { AT_WORK, peopleWorld } from "../people/support.ts";
import { until } from "../support/clock.ts";
import { asked, begin, finish, prompt } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

// The world's clock starts on Monday 2027-01-04 at 09:00 UTC.

const unasked = (world) => world.platform.sent.filter(({ inReplyTo }) => !inReplyTo);
const stored = (world) => reminderPage(world.app, { limit: 100 }).reminders;
const calling = (world, input) => world.model.next(() => ({ calls: [{ name: "remind", input }] }));
const toolResult = (world) => world.model.requests.at(-1).body.messages.at(-1).content;

async function untilSent(world, count) {
  await until(() => unasked(world).length >= count);
  await world.quiet();
  return unasked(world).map(({ text }) => text);
}

/** Sets the clock, which no timer notices. */
function setClock(world, ms) {
  const { now } = world.clock;
  world.clock.now = () => now() + ms;
}

test("D9: a reminder is confirmed in local time, fires once and late after an outage, and reaches the model", async () => {
  const world = await startWorld();
  await world.ask("/remind timezone shanghai");
  calling(world, { when: "09:00", text: "call Teo", task: null, cancel: "" });
  await world.ask("remind me at 09:00 to call Teo");
  expect(toolResult(world)).toContain("Tue 2027-01-05 09:00 (Asia/Shanghai): call Teo");

  await world.crash(() => setClock(world, 16 * HOUR + 4 * MINUTE));
  await untilSent(world, 1);
  await world.crash();
  await world.ask("make it tomorrow");
  expect(unasked(world)).toMatchObject([
    { chat: "mira", text: "Reminder: call Teo\nThis is late: it was due Tue 2027-01-05 09:00 (Asia/Shanghai)." },
  ]);
  expect(asked(world)).toContain("Reminder: call Teo");
  expect(world.trace().at(-2)).toMatchObject({ verdict: "replied", detail: expect.stringContaining("A reminder") });
  expect(stored(world)).toEqual([]);
});

test("D3: a reminder of three parts goes on after a crash, and does not wait for a running answer", async () => {
  const textLimit = { size: 100, unit: "utf16", countsMarkup: true };
  const world = await startWorld({ platform: { capabilities: { textLimit } } });
  await world.ask(`/remind in 1m ${["a", "b", "c"].map((letter) => letter.repeat(50)).join("\n\n")}`);
  await begin(world, "think hard");
  world.platform.fail("send", "hang", { when: ({ text }) => text.includes("bbb") });
  await world.clock.advance(MINUTE);
  await until(() => world.platform.callsOf("send").some(({ inReplyTo, text }) => !inReplyTo && text.includes("bbb")));
  await world.crash();
  expect((await untilSent(world, 3)).map((text) => /(\w)\1{49}/.exec(text)[1])).toEqual(["a", "b", "c"]);
});

test("a repeat neither catches up nor comes twice when the clock jumps", async () => {
  const world = await startWorld();
  await world.ask("/remind every 1h stretch");
  setClock(world, 5 * HOUR);
  await world.clock.advance(MINUTE);
  expect(await untilSent(world, 1)).toEqual([expect.stringContaining("late")]);
  setClock(world, -3 * HOUR);
  await world.crash();
  expect(await world.ask("/remind")).toContain("15:00");
  setClock(world, 4 * HOUR - 2 * MINUTE);
  await world.clock.advance(MINUTE);
  expect((await untilSent(world, 2)).slice(1)).toEqual(["Reminder: stretch"]);

  setClock(world, 300 * DAY);
  await world.clock.advance(MINUTE);
  await untilSent(world, 3);
  setClock(world, -300 * DAY);
  await world.app.reminders.sweep();
  expect(stored(world)[0].dueAt - world.clock.now()).toBe(HOUR);
});

test("a task runs alone, with present rights, and neither piles up nor multiplies", async () => {
  const world = await startWorld({ config: { reminders: { min_repeat_minutes: 1 } } });
  const teo = { from: "teo" };
  await world.ask("/remind task every 1m check the oven", teo);
  const held = await begin(world, "first", teo);
  await world.platform.say("before", teo);
  for (const minute of [1, 2]) {
    await world.clock.advance(MINUTE);
    await until(() => stored(world)[0].firedAt === stored(world)[0].createdAt + minute * MINUTE);
  }
  world.model.next(() => "one");
  calling(world, { when: "in 1m", text: "again", task: true });
  finish(held, "done");
  await world.quiet();
  expect(world.model.requests).toHaveLength(4);
  expect(asked(world, 1)).not.toContain("oven");
  expect(asked(world, 2)).toMatch(/now due:\]\ncheck the oven$/);
  expect(toolResult(world)).toBe("A scheduled turn cannot set reminders.");
  expect(stored(world)).toHaveLength(1);

  await world.configure({ channels: { chat: { allow_users: [] } } });
  await world.clock.advance(MINUTE);
  await until(() => world.trace().at(-1).reason === "user-not-allowed");
  expect(world.model.requests).toHaveLength(4);
});

test("a reminder gives no reply allowance of its own", async () => {
  const allowance = { per: "message", sends: 4, windowMs: 5 * MINUTE };
  const world = await startWorld({ platform: { capabilities: { allowance } } });
  await world.ask("/remind in 10m tea");
  await world.clock.advance(10 * MINUTE);
  await until(() => world.trace().at(-1).deliveries[0]?.state === "held");
  const { id } = await world.platform.say("/status");
  expect((await until(() => world.platform.sent.find(({ text }) => text === "Reminder: tea"))).inReplyTo.id).toBe(id);
});

test("who sees, cancels and may set what", async () => {
  const world = await startWorld({ config: { reminders: { max_per_person: 2, max_characters: 20 } } });
  const [teo, teoInGroup] = [{ from: "teo" }, { from: "teo", chat: "ops" }];
  for (const [request, cause] of [
    ["soon tea", "cannot tell"],
    ["today 08:00 tea", "has passed"],
    ["every 5m tea", "every 15 minutes"],
    ["in 5m", "What is"],
    [`in 5m ${"x".repeat(21)}`, "at most 20"],
    ["timezone Mars", "not a known time zone"],
    ["cancel ZZZZ", "no reminder with that code"],
  ])
    expect(await world.ask(`/remind ${request}`, teo)).toContain(cause);
  expect(stored(world)).toEqual([]);

  await world.ask("/remind in 1h the doctor", teo);
  await world.ask("/remind set in 400d standup", teoInGroup);
  expect(await world.ask("/remind in 1h more", teo)).toContain("limit");
  const [secret, standup] = stored(world);
  expect(await world.ask("/remind list", teo)).toMatch(/doctor\n.*standup/);
  for (const [who, seesStandup] of [
    [teoInGroup, true],
    [{ chat: "ops" }, true],
    [{ from: "ann", chat: "ops" }, false],
    [{}, false],
  ]) {
    const list = await world.ask("/remind", who);
    expect([list.includes("doctor"), list.includes("standup")]).toEqual([false, seesStandup]);
    expect(await world.ask(`/remind cancel ${secret.code}`, who)).toContain("no reminder");
  }
  calling(world, { when: "in 2h", text: "the dentist", cancel: secret.code.toLowerCase() });
  await world.ask("move it", teo);
  const accounts = [findAccount(world.app.store, "chat", "teo").id];
  expect(world.app.reminders.exportOf(accounts)).toMatchObject([{ text: "the dentist" }, { text: "standup" }]);
  const { next } = reminderPage(world.app, { limit: 1, accounts });
  expect(reminderPage(world.app, { limit: 1, after: next })).toEqual({ reminders: [standup], next: undefined });

  setClock(world, 370 * DAY);
  await sweep(world.app);
  expect(await cancelReminder(world.app, standup.id)).toBe(true);
  await world.app.store.commit(() => world.app.reminders.erase(accounts));
  expect(stored(world)).toEqual([]);
});

test("the config's schedules keep their place, and have only the rights that they name", async () => {
  const channel = "chat";
  const schedules = [
    { name: "news", channel, group: "ops", when: "every day 09:01", prompt: "Any news?" },
    { name: "once", channel, user: "teo", when: "2027-01-04 17:01", timezone: "Asia/Shanghai", text: "Rent" },
    { name: "stranger", channel, user: "eve", when: "every 1m", text: "Hello" },
    { name: "past", channel, user: "teo", when: "2020-01-01 09:00", text: "Old" },
  ];
  const world = await startWorld({ config: { schedules } });
  await until(() => listSchedules(world.app)[0].dueAt);
  await world.crash(() => setClock(world, MINUTE));
  const alert = expect.stringContaining("the schedule stranger was refused");
  expect((await untilSent(world, 3)).sort()).toEqual(["Rent", alert, "re: Any news?"]);
  expect(prompt(world)).toContain("from news");
  expect(world.trace().flatMap(({ sender, verdict }) => (sender ? `${sender} ${verdict}` : []))).toEqual([
    "@scheduler replied",
    "teo replied",
    "eve refused",
  ]);
  await world.configure({ schedules: schedules.slice(0, 2).reverse() });
  expect(listSchedules(world.app).map(({ dueAt }) => dueAt)).toEqual([null, world.clock.now() + DAY]);

  await world.configure({ schedules: [{ name: "a", channel, when: "09:00" }, schedules[0], schedules[0]] });
  expect(
    world
      .status()
      .config.errors.map(({ message }) => message)
      .sort(),
  ).toEqual([
    "goes to no chat",
    "has neither text nor prompt",
    "is already the name of a schedule above",
    "is not a time that a schedule can have",
  ]);
});

test("the chat is told of an agent's task, whose text never counts as the person's words", async () => {
  const world = await startWorld();
  calling(world, { when: "in 1m", text: "save: owns a boat", task: true });
  world.model.next(() => "Hello!");
  await world.ask("hello");
  await world.quiet();
  expect(world.platform.texts()).toEqual([
    expect.stringContaining("Task set for Mon 2027-01-04 09:01 (UTC)"),
    "Hello!",
  ]);
  world.model.next(() => ({ calls: [{ name: "memory", input: { action: "add", text: "owns a boat" } }] }));
  await world.clock.advance(MINUTE);
  expect((await untilSent(world, 1))[0]).toContain("If you asked for this, confirm it");
  expect(prompt(world)).toContain("You wrote this task earlier");
  expect(world.app.store.all("SELECT id FROM memories")).toEqual([]);
});

test("a task whose model fails is named, and tried twice more", async () => {
  const world = await startWorld();
  await world.ask("/remind task in 1m call the doctor");
  world.model.respond((_, stream) => stream.fail(400, { error: { message: "no" } }));
  const notices = [];
  for (const [index, minutes] of [1, 5, 30].entries()) {
    await world.clock.advance(minutes * MINUTE);
    notices.push((await untilSent(world, 2 * index + 2)).at(-1));
  }
  expect(notices).toEqual([
    expect.stringMatching(/09:01 .*not done: call the doctor\nI will try again at .* 09:06/),
    expect.stringMatching(/try again at .* 09:36/),
    "This task, due Mon 2027-01-04 09:36 (UTC), was not done: call the doctor",
  ]);
  expect(stored(world)).toEqual([]);
});

test("a linked account's reminders reach no model, and no other organization", async () => {
  const world = await peopleWorld();
  await world.ask("/remind in 5h zqmerger", AT_WORK);
  await world.link();
  expect(await world.ask("/remind list")).toContain("zqmerger");
  calling(world, {});
  expect(await world.ask("what is coming?")).toContain("1 more were set from linked accounts");
  expect(prompt(world)).not.toContain("zqmerger");
  await world.configure({ channels: { work: { organization: "acme" } } });
  for (const command of ["/remind list", "/remind cancel all"])
    expect(await world.ask(command)).toContain("no reminders");
  expect(await world.ask("/remind list", AT_WORK)).toContain("zqmerger");
});
