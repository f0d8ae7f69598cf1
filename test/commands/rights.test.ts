// Every command, through each door, as an admin, a member and a stranger.
import { afterAll, beforeAll, expect, spyOn, test } from "bun:test";
import { familyNames, familyOf } from "../../src/commands/table.ts";
import { startWorld } from "../support/world.ts";
import { obedient, use } from "../tools/support.ts";
import { asOperator, duringTurn } from "./support.ts";

const [RUNS, ADMINS, WAITS] = ["runs", "admins-only", "waits for the person"];
const OPEN = { member: RUNS, agent: RUNS };
const OWN = { member: RUNS, agent: WAITS };
const ADMIN = { member: ADMINS, agent: WAITS };

/** By name: what a member gets, what an agent gets where its actor may run it, and input that changes no later row. */
const TABLE = {
  start: [OPEN],
  new: [OWN],
  stop: [OPEN],
  steer: [OPEN],
  status: [OPEN],
  whoami: [OPEN],
  "memory.list": [OPEN],
  // Words that the person has not said would wait for them, as a guess.
  "memory.add": [OPEN, { text: "use command" }],
  "memory.forget": [OWN, { id: 999 }],
  "memory.share": [ADMIN, { text: "coffee" }],
  "memory.search": [OPEN, { query: "tea" }],
  "memory.get": [OPEN, { id: 999 }],
  "memory.set": [OPEN, { text: "use command" }],
  "memory.patch": [OWN, { id: 999, text: "milk" }],
  "remind.list": [OPEN],
  remind: [OPEN, { when: "in 2h", text: "stretch" }],
  "remind.set": [OPEN, { when: "in 3h", text: "stretch" }],
  "remind.task": [OPEN, { when: "in 4h", text: "look" }],
  "remind.cancel": [OWN, { code: "all" }],
  "remind.timezone": [OPEN],
  "identity.accounts": [OPEN],
  "identity.link": [OWN],
  "identity.unlink": [OWN],
  "identity.export": [OWN],
  "identity.erase": [OWN, { code: "WRONG1" }],
  model: [ADMIN, { name: "local" }],
  models: [OPEN],
  config: [OPEN],
  usage: [OPEN],
  session: [OPEN],
  compact: [OWN],
  "auth.list": [OPEN],
  "auth.grant": [OWN, { code: "WRONG1" }],
  "auth.deny": [OWN, { code: "WRONG1" }],
  "auth.resume": [OWN, { code: "WRONG1" }],
  "auth.login": [OPEN, { server: "none" }],
  "auth.token": [OPEN, { server: "none" }],
  "auth.logout": [OWN, { server: "none" }],
  "access.show": [OPEN],
  "access.allow": [ADMIN, { user: "kim" }],
  "access.revoke": [ADMIN, { user: "kim" }],
  "access.block": [ADMIN, { user: "kim" }],
  "access.unblock": [ADMIN, { user: "kim" }],
  "access.promote": [ADMIN, { user: "kim" }],
  "access.demote": [ADMIN, { user: "kim" }],
  "availability.show": [OPEN],
  "availability.on": [ADMIN],
  "availability.off": [ADMIN],
  "availability.set": [ADMIN, { hours: "mon-sun 00:00-24:00" }],
  help: [OPEN],
  send: [OPEN, { text: "hello" }],
};
const commands = new Map();
for (const family of familyNames)
  for (const [verb, command] of Object.entries(await familyOf(family)))
    commands.set([family, verb].filter(Boolean).join("."), command);

// The rows name nothing that exists, which a preview would refuse before anybody is asked.
const previewing = [...commands.values()].filter(({ preview }) => preview);
let previews = [];
beforeAll(() => {
  previews = previewing.map((command) => spyOn(command, "preview").mockReturnValue(undefined));
});
afterAll(() => previews.map((spy) => spy.mockRestore()));

const rows = Object.entries(TABLE).map(([name, [rights, input = {}]]) => ({ name, input, ...rights }));
const typable = rows.filter(({ name }) => !commands.get(name).typedOnly);
const slash = ({ name, input }) => `/${name.replace(".", " ")} ${Object.values(input).join(" ")}`;
const kindOf = (reason) => ([ADMINS, "unknown-command", "error", "refused"].includes(reason) ? reason : RUNS);

async function each(some, outcomeOf) {
  const outcomes = {};
  for (const row of some) outcomes[row.name] = await outcomeOf(row);
  return outcomes;
}

async function latest(world, text, from) {
  const { id } = await world.platform.say(text, { from });
  await world.quiet();
  return world.trace({ limit: 3 }).find(({ messageId }) => messageId === id);
}

const PEOPLE = [
  ["an admin", "mira", { chat: () => RUNS, agent: ({ agent }) => agent }],
  [
    "a member",
    "teo",
    { chat: ({ member }) => member, agent: ({ member, agent }) => (member === RUNS ? agent : member) },
  ],
];

test("the table has every command", () => {
  expect(Object.keys(TABLE).toSorted()).toEqual([...commands.keys()].toSorted());
});

test.each(PEOPLE)(
  "in the chat, %s",
  async (_, from, expected) => {
    const world = await startWorld();
    const outcomes = await each(typable, async (row) => {
      const { reason, deliveries } = await latest(world, slash(row), from);
      return deliveries.length > 0 ? kindOf(reason) : "silence";
    });
    expect(outcomes).toEqual(await each(typable, expected.chat));
    expect(world.model.requests).toEqual([]);
  },
  30_000,
);

test.each(PEOPLE)(
  "by the tool, %s's agent",
  async (_, from, expected) => {
    const world = await startWorld();
    world.model.respond(obedient);
    const outcomes = await each(rows, async ({ name, input }) => {
      const { verdict, reason } = await latest(world, use("command", { name: `channel.${name}`, input }), from);
      if (verdict !== "blocked")
        return world.platform.texts().at(-1).includes("Only an admin") ? ADMINS : kindOf(reason);
      await world.ask("/stop", { from });
      return WAITS;
    });
    expect(outcomes).toEqual(await each(rows, expected.agent));
  },
  30_000,
);

test.each(PEOPLE)(
  "with a token, %s's agent",
  async (_, from, expected) => {
    const world = await startWorld();
    const { invoke } = await duringTurn(world, { from });
    const asked = spyOn(world.app.approvals, "waitFor").mockResolvedValue(false);
    const config = world.configText();
    const outcomes = await each(rows, async ({ name, input }) => {
      const { reason } = await invoke(`channel.${name}`, input);
      return reason === "not-confirmed" ? WAITS : kindOf(reason);
    });
    expect(outcomes).toEqual(await each(rows, expected.agent));
    expect(new Set(asked.mock.calls.map(([, , decider]) => decider))).toEqual(new Set(["actor"]));
    await world.app.outbox.drain();
    expect([world.platform.texts(), world.configText()]).toEqual([
      [...Array(3).fill(expect.stringContaining(" set for ")), "hello"],
      config,
    ]);
  },
  30_000,
);

test("a stranger reaches no command through any door", async () => {
  const world = await startWorld();
  const { invoke, post } = await duringTurn(world, { from: "teo" });
  await world.configure({ channels: { chat: { allow_users: [] } } });
  for (const row of rows) {
    expect(await invoke(`channel.${row.name}`, row.input)).toMatchObject({ ok: false, reason: "refused" });
    for (const text of [slash(row), use("command", row)]) await world.platform.say(text, { from: "teo" });
  }
  expect(await (await post("list", {})).json()).toEqual([]);
  expect(world.trace().filter(({ reason }) => reason === "user-not-allowed")).toHaveLength(2 * rows.length);
  expect([world.platform.sent, world.model.requests.length]).toEqual([[], 1]);
}, 30_000);

test("the operator runs every command unasked, and the chat sees only what is sent", async () => {
  const world = await startWorld();
  await world.ask("hi", { from: "teo" });
  const place = { channel: "chat", chat: "teo" };
  const outcomes = await each(rows, async ({ name, input }) =>
    kindOf((await asOperator(world, name, input, place)).reason),
  );
  expect(outcomes).toEqual(await each(rows, () => RUNS));
  await world.quiet();
  expect(world.platform.texts()).toEqual(["re: hi", "hello"]);
}, 30_000);
