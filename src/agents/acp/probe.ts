import type { InitializeResponse } from "@agentclientprotocol/sdk";
import type { Config } from "../../config/config.ts";
import type { Finding } from "../../contract/index.ts";
import type { Gateway } from "../../gateway.ts";
import { SECOND } from "../../runtime/clock.ts";
import { deadlineIn } from "../../runtime/signals.ts";
import { AgentError } from "./failure.ts";
import type { ModelChoice } from "./models.ts";
import { launchOf, whileStarting } from "./starting.ts";

/** Starts an agent for nobody, as far as a session, and ends it. */
async function probe(
  gateway: Gateway,
  config: Config,
  agent: string,
  signal: AbortSignal,
): Promise<InitializeResponse> {
  const { clock, agents } = gateway;
  const pool = await agents.pool(gateway);
  const setting = config.agents.get(agent)?.workspace;
  const launch = { ...launchOf(config, agent), workspace: setting === "channel" ? undefined : setting };
  const busy = new AgentError("busy", "was not started, since every process is busy");
  if (pool.full) throw busy;
  const deadline = deadlineIn(clock, config.external_agents.start_seconds * SECOND, signal, () => busy);
  const wish = { key: crypto.randomUUID(), config, launch, signal: deadline.signal };
  using lease = await pool.acquire(wish).finally(deadline.cancel);
  const { connection } = lease;
  try {
    return await whileStarting(clock, config, connection, signal, async () => {
      const hello = await connection.initialize();
      await connection.begin();
      pool.noteModels(config, connection);
      return hello;
    });
  } finally {
    await connection.end();
  }
}

/** What a new session offers. The agent is started only if it has opened none yet. */
export async function modelsOf(
  gateway: Gateway,
  config: Config,
  agent: string,
  signal: AbortSignal,
): Promise<ModelChoice | undefined> {
  const { models } = await gateway.agents.pool(gateway);
  if (!models.has(agent)) await probe(gateway, config, agent, signal);
  return models.get(agent)?.choice;
}

/** For `doctor`. The agent's model is not asked, since a prompt could run commands. */
export async function tryAgent(gateway: Gateway, agent: string, signal: AbortSignal): Promise<Finding[]> {
  const config = gateway.config();
  const startedAt = gateway.clock.now();
  try {
    const { agentInfo, agentCapabilities: can } = await probe(gateway, config, agent, signal);
    const name = [agentInfo?.name ?? "it", agentInfo?.version].filter(Boolean).join(" ");
    const findings: Finding[] = [
      { status: "ok", message: `${name} opened a session in ${gateway.clock.now() - startedAt} ms` },
    ];
    if (!can?.sessionCapabilities?.resume && !can?.loadSession)
      findings.push({ status: "warning", message: "cannot continue a session once its process has been ended" });
    if (config.agents.get(agent)?.preset === undefined) {
      const cure = 'Name its preset, or turn asking on in its own settings and write preset = "none".';
      findings.push({ status: "warning", message: "may run commands without asking", setting: "preset", cure });
    }
    return findings;
  } catch (error) {
    if (!(error instanceof AgentError)) throw error;
    const { kind, message, cure } = error;
    return [{ status: kind === "busy" ? "warning" : "fail", message, cure }];
  }
}
