import { expect, onTestFinished } from "bun:test";
import { isRunning } from "../../../scripts/support/processes.ts";
import { acpSimulator } from "../../simulators/acp.ts";
import { until } from "../../support/clock.ts";
import { startWorld } from "../../support/world.ts";

export { isRunning };

/** A world whose agent is the scripted one. */
export async function startAgentWorld(profile, { agent: settings = {}, config = {}, ...options } = {}) {
  const agent = acpSimulator(profile);
  const assistant = { model: undefined, command: agent.command, ...settings };
  const world = await startWorld({
    platform: { capabilities: { buttons: true } },
    ...options,
    config: { ...config, agents: { assistant } },
  });
  onTestFinished(() => {
    using _ = agent;
    expect(agent.violations()).toEqual([]);
  });
  const { sent } = world.platform;
  return Object.assign(world, {
    agent,
    /** Gives all that the chat is told until every turn has ended. */
    async hear(text, from?) {
      const before = sent.length;
      await world.platform.say(text, from);
      await world.quiet();
      return sent.slice(before).map(({ text }) => text);
    },
    /** Says something, and waits until the agent has it. */
    async begin(text, from?) {
      const before = agent.prompts().length;
      await world.platform.say(text, from);
      await until(() => agent.prompts().length > before);
    },
    /** The reason and the detail of the last turn that has either. */
    cause: () =>
      world.app.store.get(
        "SELECT reason, detail FROM turns WHERE coalesce(reason, detail) IS NOT NULL ORDER BY id DESC",
      ),
    calls: () => world.app.store.all("SELECT tool, state FROM tool_calls WHERE state != 'asked' ORDER BY id"),
    live: () => agent.starts().filter(({ pid }) => isRunning(pid)).length,
  });
}
