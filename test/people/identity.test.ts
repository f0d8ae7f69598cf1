import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { UNDECLARED_HOLDERS } from "../../src/people/idle.ts";
import { DAY, HOUR, MINUTE } from "../../src/runtime/clock.ts";
import { referencesTo } from "../../src/store/references.ts";
import { asOperator } from "../commands/support.ts";
import { until } from "../support/clock.ts";
import { prompt } from "../support/flows.ts";
import { codeIn as requestIn, use } from "../tools/support.ts";
import { AT_WORK, codeIn, peopleWorld } from "./support.ts";

const { identity } = en;

test("P2: private memory follows a link, not a namesake, and unlinking ends that", async () => {
  const world = await peopleWorld();
  const knows = async (who) => {
    await world.ask("what am I allergic to?", who);
    return prompt(world).includes("walnuts");
  };
  await world.ask("/memory add I am allergic to walnuts", { name: "Mira" });
  expect(await knows(AT_WORK)).toBe(false);

  const code = await world.code({ name: "Mira" });
  const typed = `${code.slice(0, 5)}-${code.slice(5)}`.toLowerCase();
  expect(await world.ask(`/identity link ${typed}`, AT_WORK)).toBe(identity.linked(["chat:mira (Mira)"]));
  expect(world.platform.texts("mira").at(-1)).toBe(identity.linkedElsewhere(["work:m-77"]));
  expect(await knows(AT_WORK)).toBe(true);
  expect(await world.ask("/whoami", AT_WORK)).toMatch(/^Your id: m-77\n.*Person: 1 \(2 linked accounts\)/s);
  expect(await world.ask("/access allow x", AT_WORK)).toBe(en.adminsOnly);

  const namesake = { channel: "work", from: "mira", name: "Mira" };
  expect(await world.ask(`/identity link ${code}`, namesake)).toBe(identity.wrongCode);
  expect(await knows(namesake)).toBe(false);

  expect(await world.ask("/identity accounts")).toContain("work:m-77");
  for (const command of ["/identity accounts", "/whoami"])
    expect(await world.ask(command, { chat: "ops" })).not.toMatch(/m-77|2 linked/);

  const spare = await world.code();
  expect(await world.ask("/identity unlink work:nobody")).toContain("none of your accounts");
  expect(await world.ask("/identity unlink work:m-77")).toBe(identity.unlinked("work:m-77"));
  expect(world.platform.texts("m-77").at(-1)).toBe(identity.unlinked("work:m-77"));
  expect([await knows(AT_WORK), await knows({})]).toEqual([false, true]);
  expect(await world.ask(`/identity link ${spare}`, AT_WORK)).toBe(identity.wrongCode);
  expect(await world.ask("/identity unlink")).toBe(identity.notLinked);
});

test("a code is void once it is old, replaced or seen in a group", async () => {
  const world = await peopleWorld({ config: { identity: { max_guesses: 10, max_accounts: 2 } } });
  const spoilers = [
    () => world.clock.advance(10 * MINUTE),
    () => world.code(),
    async (code) => expect(await world.ask(`/identity link ${code}`, { chat: "ops" })).toBe(en.privateOnly),
    (code) => world.platform.say(`look: ${code.toLowerCase()}`, { chat: "not-admitted", from: "anyone" }),
  ];
  for (const spoil of spoilers) {
    const code = await world.code();
    await spoil(code);
    expect(await world.ask(`/identity link ${code}`, AT_WORK)).toBe(identity.wrongCode);
  }
  expect(world.platform.texts("mira").filter((text) => text === identity.codeShown)).toHaveLength(2);

  expect(await world.ask("/identity link 123", AT_WORK)).toBe(identity.notACode(10));
  expect(await world.link({})).toBe(identity.ownCode);
  await world.link();
  expect(await world.link()).toBe(identity.alreadyLinked);
  expect(await world.link({ from: "teo" })).toBe(identity.tooMany(2));
});

test("guessing is limited for each account and for all, and then the right code is refused too", async () => {
  const world = await peopleWorld({ config: { identity: { max_guesses: 2, max_total_guesses: 3, code_minutes: 90 } } });
  const code = await world.code();
  const guess = (from, typed = "AAAAAAAAAA") => world.ask(`/identity link ${typed}`, { channel: "work", from });
  const [wrong, barred] = [identity.wrongCode, identity.tooManyGuesses(60)];
  expect([await guess("a"), await guess("a"), await guess("a", code)]).toEqual([wrong, wrong, barred]);
  expect([await guess("b"), await guess("c", code)]).toEqual([wrong, barred]);
  await world.clock.advance(HOUR);
  expect(await guess("c", code)).toBe(identity.linked(["chat:mira"]));
});

test("where no platform vouches for one person, nothing is linked", async () => {
  const world = await peopleWorld({ native: true });
  const native = async (text) => {
    const body = { chat: "c1", sender: { id: "mira" }, text };
    return (await (await world.api.post(`${world.webhookUrl()}?wait=true`, body)).json()).replies[0].text;
  };
  const code = await world.code();
  expect(await native(`/identity link ${code}`)).toBe(identity.notLinkable("api"));
  expect(await native("/identity link")).toBe(identity.notLinkable("api"));
  expect((await asOperator(world, "channel.identity.link", { code })).text).toBe(identity.sharedAccount);
  const asMira = await asOperator(world, "channel.identity.link", {}, { channel: "chat", chat: "mira" });
  expect(asMira.text).toBe(identity.sharedAccount);
  expect(await world.ask("/identity link", { from: "teo", role: "bot" })).toBe(en.personOnly);
  await world.configure({ channels: { api: { allow_linking: true } } });
  expect(await native(`/identity link ${code}`)).toBe(identity.linked(["chat:mira"]));
});

test("an agent's call links or widens access only once the person has confirmed it", async () => {
  const world = await peopleWorld();
  const code = await world.code({ from: "teo" });
  const calls = [
    ["channel.identity.link", { code }, () => world.app.store.get("SELECT 1 FROM accounts WHERE person")],
    ["channel.access.promote", { user: "eve" }, () => world.configText().includes("eve")],
  ];
  for (const [name, input, isDone] of calls) {
    const asking = await world.ask(use("command", { name, input }));
    expect(isDone()).toBeFalsy();
    await world.ask(`/auth grant ${requestIn(asking)}`);
    await until(isDone);
    await world.quiet();
  }
});

test("an idle account goes, unless something refers to it or to one that is linked with it", async () => {
  const world = await peopleWorld();
  await world.link();
  await world.ask("/memory add I like tea", AT_WORK);
  await world.ask("/remind in 700 days water the cactus", { from: "teo" });
  await world.ask(`/identity link ${codeIn(await world.ask("/identity link", { from: "ann" }))}`, {
    channel: "work",
    from: "a",
  });
  await world.crash(() => world.clock.advance(366 * DAY));
  await world.ask("/whoami", { channel: "work", from: "recent" });
  await world.app.identities.sweep();
  const { store } = world.app;
  expect(store.all("SELECT sender FROM accounts ORDER BY id").map(({ sender }) => sender)).toEqual([
    "mira",
    "m-77",
    "teo",
    "recent",
  ]);

  const known = [...referencesTo(store, "accounts"), ...UNDECLARED_HOLDERS].map(
    ({ table, column }) => `${table}.${column}`,
  );
  const holders =
    store.all(`SELECT s.name || '.' || c.name AS name FROM pragma_table_list s, pragma_table_info(s.name) c
    WHERE s.type = 'table' AND c.type = 'INTEGER' AND c.name IN ('account', 'author', 'requester', 'subject')`);
  // Having been given a memory is no reason to be kept.
  expect(holders.map(({ name }) => name).filter((name) => !known.includes(name))).toEqual(["memory_uses.account"]);
});
