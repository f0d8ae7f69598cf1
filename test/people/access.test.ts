import { expect, spyOn, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { ReadOnlyConfig } from "../../src/config/edit.ts";
import { en } from "../../src/notices/en.ts";
import { recentlyRefused } from "../../src/reports/refused.ts";
import { asOperator } from "../commands/support.ts";
import { reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

const { access } = en;
const quoting = (sender) => ({ chat: "ops", quote: { sender, parts: [{ type: "text", text: "hi" }] } });

test("a block outranks every other list, with a verdict of its own, until it is lifted", async () => {
  const world = await startWorld({ config: { channels: { chat: { allow_groups: ["*"] } } } });
  const verdict = async (who) => {
    await world.platform.say("hi", { addressee: "self", ...who });
    await world.quiet();
    await world.clock.advance(1);
    return reasons(world).at(-1);
  };
  expect(await verdict({ from: "eve" })).toBe("user-not-allowed");
  await world.ask("/access block eve");
  expect(recentlyRefused(world.app)).toEqual([]);
  await world.ask("/access block", quoting({ id: "teo" }));
  await world.ask("/access block group", { chat: "noisy" });
  await world.clock.advance(1);
  expect(await verdict({ from: "teo" })).toBe("user-blocked");
  expect(await verdict({ from: "teo", chat: "ops" })).toBe("user-blocked");
  expect(await verdict({ chat: "noisy" })).toBe("group-blocked");
  await world.ask("/access unblock @Teo", { chat: "ops", mentions: [{ id: "teo", name: "Teo" }] });
  await world.ask("/access unblock group noisy");
  expect(await verdict({ from: "teo", chat: "noisy" })).toBe("replied");
});

test("only an admin sees the lists, and only in private", async () => {
  const world = await startWorld();
  expect(await world.ask("/access")).toContain("Admins: mira\nAllowed users: teo, ann\nAllowed groups: ops");
  expect(await world.ask("/access", { chat: "ops" })).toBe(`${access.standing.admin}\n${access.listsInPrivate}`);
  expect(await world.ask("/access", { from: "teo" })).toBe(access.standing.user);
  expect(await world.ask("/access", { from: "eve", chat: "ops" })).toBe(access.standing.member);
  const { data } = await asOperator(world, "channel.access.show", {}, { channel: "chat", chat: "ops" });
  expect(data.allow_users).toEqual(["teo", "ann"]);
});

test("a change that cannot be made names its cause and leaves the file alone", async () => {
  const world = await startWorld({
    config: { channels: { chat: { block_users: ["eve"], messages_per_minute: 100 } } },
  });
  const before = world.configText();
  const cases = [
    ["allow bob", en.adminsOnly, { from: "teo" }],
    ["demote mira", access.conflict["last-admin"]("mira")],
    ["block mira", access.conflict["is-admin"]("mira")],
    ["promote eve", access.conflict["is-blocked"]("eve")],
    ["allow teo", access.unchanged("teo", "allow_users", true)],
    ["promote *", access.notEveryone],
    ["block group ＊", access.notEveryone],
    ["allow @bob", access.notAnId],
    ["allow bob and sue", access.notAnId],
    [`allow ${"1".repeat(201)}`, access.notAnId],
    ["allow teo,ann", access.oneAtATime],
    ["promote 5002.", access.notAnId],
    ["block gruop", access.notAnId],
    ["allow", access.nobodyNamed],
    ["allow group", access.noGroup],
    ["allow @a @b", access.oneAtATime, { chat: "ops", mentions: [{ id: "a" }, { id: "b" }] }],
    ["allow bob Sue", access.oneAtATime, { chat: "ops", mentions: [{ id: "7", name: "Sue" }] }],
    ["allow @sue", access.notAnId, { chat: "ops", mentions: [{ id: "@sue", name: "@sue" }] }],
    ["allow Ann", access.unchanged("ann", "allow_users", true), { mentions: [{ id: "ann", name: "Ann Lee" }] }],
    ["allow", access.notAPerson, quoting({ id: "*" })],
    ["block", access.notAPerson, quoting({ id: "chat", role: "self" })],
    ["promote", access.notAPerson, quoting({ id: "ops", role: "anonymous" })],
  ];
  for (const [words, answer, who] of cases)
    expect([words, await world.ask(`/access ${words}`, who)]).toEqual([words, answer]);
  expect((await asOperator(world, "channel.access.allow", { user: "bob" })).text).toBe(access.builtIn);

  // File modes do not bind root, which some test machines run as.
  spyOn(world.app.liveConfig, "edit").mockRejectedValueOnce(new ReadOnlyConfig("read-only"));
  expect(await world.ask("/access allow bob")).toBe(access.byHand(true, '"bob"', "allow_users", "[channels.chat]"));
  expect(world.configText()).toBe(before);

  writeFileSync(world.configFile, `${before}\n[oops`);
  expect(await world.ask("/access allow bob")).toBe(access.configBroken);
});

test("the file keeps its comments, its spelling of a key and its numbers", async () => {
  const world = await startWorld();
  writeFileSync(world.configFile, world.configText().replace(/allow_users = .*/, "allow_from = [5002, 5003] # family"));
  await world.app.liveConfig.reload();
  expect(await world.ask("/access allow 5002")).toBe(access.unchanged("5002", "allow_users", true));
  await world.ask("/access revoke ５００３");
  await world.ask("/access allow *");
  expect(world.configText()).toMatch(/allow_from = \[ ?5002, "\*" ?\] # family/);
  expect(await world.ask("/access revoke 5002")).toContain(access.stillEveryone);
});

test("two admins who demote each other at once leave one", async () => {
  const world = await startWorld();
  await world.ask("/access promote teo");
  await Promise.all([world.ask("/access demote teo"), world.ask("/access demote mira", { from: "teo" })]);
  expect(world.app.config().channels.get("chat").admins).toHaveLength(1);
});
