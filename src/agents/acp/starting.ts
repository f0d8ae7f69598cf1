import { type Config, describeProblem } from "../../config/config.ts";
import type { Clock } from "../../contract/index.ts";
import { SECOND } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/errors.ts";
import { abortable } from "../../runtime/signals.ts";
import type { Connection, Launch } from "./connection.ts";
import { AgentError } from "./failure.ts";

export function launchOf({ agents }: Config, agent: string): Launch {
  const { command = [], env = {}, fault } = agents.get(agent) ?? {};
  if (fault) throw new AgentError("start", `cannot start: ${describeProblem(fault)}`);
  return { agent, command, env };
}

/** Runs the steps that lead to a session. If they fail, take too long or are stopped, the process is ended. */
export async function whileStarting<Result>(
  clock: Clock,
  { external_agents: { start_seconds } }: Config,
  connection: Connection,
  signal: AbortSignal,
  steps: () => Promise<Result>,
): Promise<Result> {
  const cancel = clock.after(start_seconds * SECOND, () => {
    const cause = `did not finish its handshake within ${start_seconds} s${connection.clues}`;
    const cure = "Check that the command starts its ACP mode, or raise external_agents.start_seconds.";
    connection.end(new AgentError("start", cause, cure));
  });
  try {
    return await abortable(steps(), signal);
  } catch (error) {
    connection.end();
    if (signal.aborted) throw error;
    if (!(error instanceof AgentError)) throw new AgentError("start", `gave an unusable answer: ${messageOf(error)}`);
    throw error.kind === "error" ? new AgentError("start", error.message) : error;
  } finally {
    cancel();
  }
}
