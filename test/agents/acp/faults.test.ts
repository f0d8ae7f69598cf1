import { expect, test } from "bun:test";
import { en } from "../../../src/notices/en.ts";
import { diagnose } from "../../../src/reports/doctor.ts";
import { until } from "../../support/clock.ts";
import { isRunning, startAgentWorld } from "./support.ts";

const say = en.external;

test("each fault gives the chat a notice and the operator its cause, and the next message works", async () => {
  const world = await startAgentWorld("opencode");
  for (const [text, replies, cause] of [
    ["crash", ["Half an answer", say.failed.crashed], "exited with code 3, and last said: fatal: out of memory"],
    ["fail", [say.failed.error], "the model server answered 400"],
    ["print Debug: hello", [say.strayOutput, "Printed."], "wrote what is not ACP: Debug: hello"],
    ['print {"jsonrpc":"2.0","id', [say.failed.garbled], "sent a broken message"],
    ["request fs/read_text_file", [say.unknownRequest, "Got -32601."], "asked for fs/read_text_file"],
  ]) {
    expect(await world.hear(text)).toEqual(replies);
    expect(world.cause().detail).toContain(cause);
    expect(await world.hear("again")).toEqual(["re: again"]);
  }
});

test("a program that is missing, hangs or needs a login is named in the chat, the trace and by doctor", async () => {
  const world = await startAgentWorld("opencode", { agent: { command: ["no-such-agent"] } });
  const { agent } = world;
  const doctor = () => diagnose(world.app, new AbortController().signal, "agents.assistant");
  expect(await world.hear("hi")).toEqual([say.failed.start]);
  expect(world.cause().detail).toContain("no-such-agent was not found");
  expect(await doctor()).toMatchObject([{ status: "fail", cure: expect.stringContaining("agents.assistant.command") }]);

  await world.configure({ agents: { assistant: { command: ["sh", "-c", "exec sleep 600 >&-"] } } });
  await world.platform.say("hi");
  await until(() => world.clock.pending().includes(2000));
  await world.clock.advance(2000);
  await world.quiet();
  expect(world.cause().detail).toContain("closed its standard output");

  await world.configure({ agents: { assistant: { command: agent.command } } });
  agent.fail({ initialize: "hang" });
  await world.platform.say("hi");
  await until(() => agent.methods().length > 0);
  await world.clock.advance(60_000);
  await world.quiet();
  expect(world.cause()).toMatchObject({
    reason: "agent-start",
    detail: expect.stringContaining("handshake within 60 s"),
  });

  agent.fail({ "session/new": -32000 });
  expect(await world.hear("hi")).toEqual([say.failed.login]);
  agent.fail({});
  expect(await doctor()).toMatchObject([{ status: "ok" }, { status: "warning", setting: "agents.assistant.preset" }]);
  expect(await world.hear("hi")).toEqual(["re: hi"]);
  expect(world.live()).toBe(1);
});

test("a request that nobody decides is denied, and a turn that ignores its deadline is ended", async () => {
  const config = { external_agents: { turn_minutes: 2 }, tools: { approval_minutes: 1 } };
  const world = await startAgentWorld("qwen", { config });
  await world.platform.say("ask reboot");
  await until(() => world.platform.sent.length > 0);
  await world.clock.advance(60_000);
  await world.quiet();
  expect(world.agent.outcomes()).toEqual(["reject_once"]);

  await world.begin("deaf");
  await world.advanceUntil(() => world.cause(), { stepMs: 5000 });
  expect(world.cause().reason).toBe("agent-timeout");
  await world.quiet();
  expect(await world.hear("again")).toEqual(["re: again"]);
});

test.each(["crash", "shutdown"])("a turn that a %s cuts off is reported, and not replayed", async (how) => {
  const world = await startAgentWorld("opencode");
  await world.begin("work");
  if (how === "crash") await world.crash();
  else await world.stop().then(world.start);
  await world.quiet();
  expect(world.platform.texts()).toContain(say.failed.interrupted);
  expect(await world.hear("recall")).toEqual(["local/small: work"]);
});

test("no message of a turn is replayed, though the crash splits it into several", async () => {
  const world = await startAgentWorld("opencode", { config: { turns: { max_crashes: 3 } } });
  const origin = { type: "message", conversation: { chat: "mira", kind: "private" }, sender: { id: "mira" } };
  await world.platform.emit(
    ["please", "work"].map((text) => ({ ...origin, id: text, parts: [{ type: "text", text }] })),
  );
  await until(() => world.agent.prompts().length > 0);
  await world.crash();
  await world.quiet();
  expect(world.agent.prompts()).toEqual([expect.stringMatching(/please\nwork$/)]);
  expect(world.trace().map(({ reason }) => reason)).toEqual(["agent-interrupted", "agent-interrupted"]);
});

test("a corrected message goes to no new session, and /stop never waits behind /models", async () => {
  const world = await startAgentWorld("dsh", { config: { external_agents: { max_processes: 1 } } });
  const { agent, platform } = world;
  agent.fail({ initialize: "hang" });
  await platform.say("/models");
  await until(() => agent.methods().length > 0);
  expect(await world.hear("/stop")).toEqual([say.modelsStopped, en.nothingToStop]);

  agent.fail({ "session/resume": -32602 });
  await world.begin("deaf");
  // As after a restart, with an agent that names no models when it resumes.
  (await world.app.agents.pool(world.app)).models.clear();
  await platform.say("/models");
  await until(() => platform.texts().includes(say.modelsBusy));

  await platform.say("/steer only the docs");
  await until(() => agent.methods().includes("session/cancel"));
  await world.clock.advance(5000);
  await world.quiet();
  expect(platform.texts().slice(-2)).toEqual([say.failed.interrupted, `${say.sessionLost}\n${say.laterUnsent}`]);
  expect(agent.prompts()).toHaveLength(1);
});

test("processes are capped, and end with their background commands when displaced or reloaded", async () => {
  const config = { external_agents: { max_processes: 1 }, channels: { chat: { admins: ["mira", "teo"] } } };
  const world = await startAgentWorld("opencode", { config });
  const { agent } = world;
  await world.hear("background");
  await world.begin("work");
  await world.platform.say("background", { from: "teo" });
  await world.advanceUntil(() => world.platform.texts("teo").includes(say.queued), { stepMs: 5000 });
  expect(agent.starts()).toHaveLength(1);
  expect(await world.hear("/stop")).toContain("Started.");
  expect(agent.children().map(isRunning)).toEqual([false, true]);

  await world.configure({ agents: { assistant: { prompt: "Be kind." } } });
  await world.hear("hi", { from: "teo" });
  expect(agent.prompts().at(-1)).toContain("Be kind.");
  expect(agent.starts()).toHaveLength(2);
  await world.configure({ agents: { assistant: { env: { LEVEL: "2" } } } });
  await until(() => world.live() === 0 && !agent.children().some(isRunning));
});
