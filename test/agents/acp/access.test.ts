import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { en } from "../../../src/notices/en.ts";
import { until } from "../../support/clock.ts";
import { isRunning, startAgentWorld } from "./support.ts";

const link = { channel: "chat", chat: "ops", agent: "assistant" };
const inOps = (from) => ({ chat: "ops", addressee: "self", from });

test("a process serves one speaker, an admin stops anyone, and a reload stops whoever it removes", async () => {
  const config = { external_agents: { max_processes: 1 }, links: [{ ...link, allow_users: ["teo", "ann"] }] };
  const world = await startAgentWorld("opencode", { config });
  const { agent, platform } = world;
  await world.hear("background", inOps("teo"));
  expect(await world.hear("recall", inOps("ann"))).toEqual(["local/small: background"]);
  expect([agent.children().some(isRunning), existsSync(agent.starts()[0].env.TURNPIKE_TURN_FILE)]).toEqual([
    false,
    false,
  ]);

  await world.begin("work", inOps("ann"));
  await platform.say("/stop", inOps("teo"));
  await until(() => platform.texts().includes(en.nothingToStop));
  expect(await world.hear("/stop", inOps("mira"))).toContain(en.stopped);
  await world.clock.advance(1000);

  await world.begin("work", inOps("ann"));
  await platform.say("sh echo ran");
  await until(() => world.app.turns.runningCount === 2);
  await world.configure({ channels: { chat: { block_users: ["mira"] } } });
  await until(() => world.cause()?.reason === "user-blocked");
  expect(world.app.turns.runningCount).toBe(1);
  await world.configure({ links: [link] });
  await world.quiet();
  expect(world.trace().slice(-2)).toMatchObject([{ reason: "not-in-link" }, { reason: "user-blocked" }]);
  expect([agent.prompts().length, world.live(), platform.texts("mira")]).toEqual([4, 0, []]);
});

test("it is given the memories and context of admitted people and of Turnpike, and fixed schedules still run", async () => {
  const schedule = { channel: "chat", when: "0 10 * * *", text: "Stand-up!" };
  const schedules = [
    { ...schedule, name: "a", group: "ops" },
    { ...schedule, name: "b", group: "elsewhere" },
  ];
  const config = { links: [{ ...link, allow_users: ["*"] }], schedules };
  const world = await startAgentWorld("opencode", { config });
  const { agent, platform } = world;
  for (const from of ["teo", "ann", "system"]) {
    await world.hear(`/memory add scope=conversation memory-of-${from}`, inOps(from));
    await platform.say(`context-of-${from}`, { chat: "ops", from, contextOnly: true });
  }
  await world.hear("/status");
  await world.configure({ links: [{ ...link, allow_users: ["ann"] }] });
  await world.clock.advance(3_600_000);
  await until(() => platform.texts("ops").includes("Stand-up!"));
  await until(() => platform.texts("mira").some((text) => text.includes("the schedule b was refused")));

  const given = (text) => text.match(/\w+-of-\w+|Stand-up/g)?.sort();
  const listed = await world.ask("mcp memory_list", inOps("mira"));
  expect(given(agent.prompts()[0])).toEqual(["Stand-up", "context-of-ann", "memory-of-ann"]);
  expect(given(listed)).toEqual(["memory-of-ann"]);
  for (const [settings, memories] of [
    [{ allow_users: ["*"] }, ["memory-of-ann", "memory-of-teo"]],
    [{ overhear: true }, ["memory-of-ann", "memory-of-system", "memory-of-teo"]],
  ]) {
    await world.configure({ links: [{ ...link, ...settings }], channels: { chat: { block_users: ["system"] } } });
    expect(given(await world.ask("mcp memory_list", inOps("mira")))).toEqual(memories);
  }
}, 20_000);
