import { existsSync, readdirSync } from "node:fs";
import { acpSimulator } from "../../../test/simulators/acp.ts";
import { modelSimulator } from "../../../test/simulators/model.ts";
import { nativeSimulator } from "../../../test/simulators/native.ts";
import { isRunning, ownMemoryMiB, treeOf } from "../../support/processes.ts";
import { startTurnpike } from "../../support/turnpike.ts";
import { waitFor } from "../../support/wait.ts";
import { median, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const CYCLES = 100;
const SETTLE_MS = 5000;

/** Turnpike with the chat `model` on the built-in agent and, given a `command`, the chat `program` on that. */
async function open(executable, command?, limits = {}) {
  const stack = new AsyncDisposableStack();
  const model = stack.adopt(modelSimulator({ contextTokens: 128_000, strict: false }), (model) => model.stop());
  const native = stack.adopt(nativeSimulator(), (native) => native.stop());
  model.respond(() => "Hello.");
  const config = {
    external_agents: limits,
    models: { local: { base_url: model.url } },
    agents: { assistant: { model: "local" }, ...(command && { coder: { command } }) },
    channels: { api: { type: "native", secret: native.secret, agent: "assistant", admins: ["mira"] } },
    links: command ? [{ channel: "api", chat: "program", agent: "coder" }] : [],
  };
  const turnpike = stack.use(startTurnpike({ executable, config }));
  const url = `${await turnpike.ready}/channels/native/api/webhook`;
  return {
    pid: turnpike.pid,
    /** Gives how long the turn took. */
    async turn(chat, text = "hello") {
      const sentAt = performance.now();
      const response = await native.post(url, { chat, sender: { id: "mira" }, text }, { wait: true });
      const { outcome, reason } = await response.json();
      if (outcome !== "replied") throw new Error(`a turn's outcome was ${outcome} (${reason})`);
      return performance.now() - sentAt;
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** The two kinds take turns, so that the machine's noise falls on both. The agent's own time is counted in. */
async function warmTurns(executable, count) {
  using agent = acpSimulator();
  await using turnpike = await open(executable, agent.command);
  const pair = async (index) => {
    // A long history would slow the built-in agent, and so flatter the other.
    if (index % 5 === 0) await turnpike.turn("model", "/new");
    return [await turnpike.turn("model"), await turnpike.turn("program")];
  };
  await repeat(20, pair);
  const pairs = await repeat(count, pair);
  const [builtIn, external] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  return { warm: external, added: external - builtIn };
}

async function memory(executable) {
  using agent = acpSimulator();
  const idle = async (command, chat) => {
    await using turnpike = await open(executable, command);
    await turnpike.turn(chat);
    await Bun.sleep(SETTLE_MS);
    return ownMemoryMiB(turnpike.pid, "RssAnon");
  };
  const [none, unused, used] = await Promise.all([
    idle(undefined, "model"),
    idle(agent.command, "model"),
    idle(agent.command, "program"),
  ]);
  return { unused: unused - none, used: used - none };
}

/** Each turn starts the agent, which leaves a background command, and is then ended as idle. */
async function cycles(executable) {
  using agent = acpSimulator();
  await using turnpike = await open(executable, agent.command, { idle_minutes: 0.0001 });
  const { pid } = turnpike;
  const cycle = async () => {
    await turnpike.turn("program", "background");
    const { TURNPIKE_TURN_FILE } = agent.starts().at(-1).env;
    await waitFor("the agent to be ended", () => !existsSync(TURNPIKE_TURN_FILE), { everyMs: 2 });
  };
  const descriptors = async () => {
    await Bun.sleep(1000);
    return readdirSync(`/proc/${pid}/fd`).length;
  };
  await repeat(3, cycle);
  const before = await descriptors();
  await repeat(CYCLES, cycle);
  const files = (await descriptors()) - before;
  const started = [...agent.starts().map(({ pid }) => pid), ...agent.children()];
  return { files, processes: new Set([...treeOf(pid).slice(1), ...started.filter(isRunning)]).size };
}

export default {
  position: 47,
  turnpikeOnly: true,
  rows: {
    warm: { label: "A warm turn of an instant external agent, p50", unit: "ms" },
    added: { label: "What that adds to a turn of the built-in agent", unit: "ms", atMost: 5 },
    unused: { label: "RssAnon added by an external agent that has not run", unit: "MiB", atMost: 1 },
    used: { label: "RssAnon added once one has, without its own", unit: "MiB" },
    processes: { label: `Processes left by ${CYCLES} starts and stops of an agent`, atMost: 0 },
    files: { label: "Files and sockets left open by them", atMost: 0 },
  },
  async measure({ executable, brief }) {
    return {
      ...(await warmTurns(executable, brief ? 100 : 300)),
      ...(await memory(executable)),
      ...(await cycles(executable)),
    };
  },
} satisfies Scenario;
