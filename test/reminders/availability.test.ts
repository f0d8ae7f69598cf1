import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { asked, reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

// The world's clock starts on a Monday at 09:00 UTC.
const link = { channel: "chat", agent: "assistant", hours: ["mon-fri 09:05-18:00"] };

test("outside the hours a sender is told once, and answered at the opening, also after a crash", async () => {
  const links = [{ ...link, chat: "ops", respond: "auto" }];
  const world = await startWorld({ config: { links, turns: { max_waiting: 3 } } });
  const teo = { from: "teo", chat: "ops", addressee: "self" };
  await world.platform.say("chatter", { from: "ann", chat: "ops" });
  await world.quiet();
  expect(world.trace()).toMatchObject([{ verdict: "silent", reason: "outside-hours" }]);
  expect(await world.ask("one", teo)).toContain("answered from Mon 2027-01-04 09:05 (UTC)");
  await world.crash();
  await world.platform.say("two", teo);
  expect(await world.ask("never mind", { ...teo, from: "ann" })).toContain("outside my working hours");
  await world.ask("one too many", teo);
  await world.platform.say("and another", teo);
  expect(await world.ask("/session", teo)).toBe(en.noSession);
  expect(await world.ask("/stop", { ...teo, from: "ann" })).toBe("Stopped.");
  expect(world.platform.texts().filter((text) => text.includes("working hours"))).toHaveLength(2);
  expect(reasons(world).filter((reason) => reason === "too-many-waiting")).toHaveLength(2);
  expect(world.status()).toMatchObject({ ok: true, turns: { unanswered: 0, deferred: 2 } });
  expect(world.trace().filter(({ verdict }) => verdict === "waiting")).toMatchObject(
    Array(2).fill({ reason: "outside-hours" }),
  );
  expect(world.model.requests).toEqual([]);

  await world.clock.advance(5 * MINUTE);
  await until(() => world.platform.texts().includes("re: two"));
  expect(asked(world)).toEndWith("one\ntwo");
});

test("/new keeps its place among the messages that wait, and runs at once where none does", async () => {
  const world = await startWorld({ config: { links: [{ ...link, chat: "mira" }] } });
  expect(await world.ask("/new")).toBe(en.newSession);
  await world.ask("old topic");
  expect(await world.ask("/new")).toContain("takes effect after the messages that are waiting");
  await world.platform.say("new topic");
  await until(() => world.status().turns.deferred === 3);
  await world.crash(() => world.clock.advance(5 * MINUTE));
  await until(() => world.platform.texts().includes("re: new topic"));
  expect(world.platform.texts().slice(-3)).toEqual(["re: old topic", en.newSession, "re: new topic"]);
  expect(JSON.stringify(world.model.requests.at(-1).body)).not.toContain("old topic");
});

test("admins set and switch the hours of a chat on its default link", async () => {
  const world = await startWorld();
  const before = world.configText();
  expect(await world.ask("/availability set 10-18", { from: "teo" })).toContain("Only an admin");
  expect(await world.ask("/availability set 9-5")).toContain("not a span of hours");
  expect(await world.ask("/availability on")).toContain("no working hours");
  expect(world.configText()).toBe(before);

  expect(await world.ask("/availability set sat,sun 10-14; tue 09:00-18:00")).toContain(
    "Closed until Tue 2027-01-05 09:00",
  );
  expect(Bun.TOML.parse(world.configText())).toEqual({
    ...Bun.TOML.parse(before),
    links: [{ ...link, chat: "mira", hours: ["sat,sun 10-14", "tue 09:00-18:00"] }],
  });
  expect(await world.ask("hello")).toContain("outside my working hours");
  expect(await world.ask("hello", { from: "teo" })).toBe("re: hello");
  expect(await world.ask("/availability off")).toContain("switched off");
  await until(() => world.platform.texts("mira").includes("re: hello"));
  await world.ask("/availability on");
  expect(await world.ask("/availability")).toContain("Closed until");
});

test("a caller who waits is told at once, and again when they repeat the request", async () => {
  const world = await startWorld({ native: true, config: { links: [{ ...link, channel: "api", chat: "c1" }] } });
  const body = { chat: "c1", sender: { id: "u1" }, text: "hi" };
  const post = async () => (await world.api.post(world.webhookUrl(), body, { wait: true, id: "same" })).json();
  const blocked = {
    outcome: "blocked",
    reason: "outside-hours",
    replies: [{ text: expect.stringContaining("09:05") }],
  };
  expect([await post(), await post()]).toMatchObject([blocked, blocked]);
  await world.clock.advance(5 * MINUTE);
  await until(() => world.api.replies.length > 0);
  expect(world.api.replies).toMatchObject([{ text: "re: hi" }]);
});
