import { type Call, type CommandResult, refuse } from "../../commands/command.ts";
import type { Gateway } from "../../gateway.ts";
import { bindingOf, chooseModel } from "../../turn/sessions.ts";
import { failure, notice } from "../../turn/turn.ts";
import { AgentError } from "./failure.ts";
import type { ModelChoice } from "./models.ts";
import { modelsOf } from "./probe.ts";

// An agent may offer every model of every provider.
const MOST_LISTED = 60;

async function withModels(
  gateway: Gateway,
  call: Call,
  answer: (choice: ModelChoice) => CommandResult,
): Promise<CommandResult> {
  const { config, agent, signal, notices, address } = call;
  const say = notices.external;
  const ask = async (needed?: AbortSignal): Promise<CommandResult> => {
    try {
      const choice = await modelsOf(gateway, config, agent, needed ? AbortSignal.any([signal, needed]) : signal);
      return choice ? answer(choice) : notice(say.noModels);
    } catch (error) {
      if (needed?.aborted) return { ...notice(say.modelsStopped), outcome: "stopped" };
      if (!(error instanceof AgentError)) throw error;
      const text = error.kind === "busy" ? say.modelsBusy : say.failed[error.kind];
      return failure(`agent-${error.kind}`, text, error.describe(agent));
    }
  };
  // An agent may take a minute to start, and /stop is in the same lane.
  const holdsUpStop = call.door === "chat" && call.messages[0].route === "instant";
  return holdsUpStop ? gateway.turns.untilStop(address.conversation.id, ask) : ask();
}

function capped(lines: string[]): string[] {
  return lines.length > MOST_LISTED ? [...lines.slice(0, MOST_LISTED), `… +${lines.length - MOST_LISTED}`] : lines;
}

/** `/model` for an external agent. A choice is stored, and the session is told before its next prompt. */
export async function model(gateway: Gateway, call: Call, argument: string | undefined): Promise<CommandResult> {
  const { store } = gateway;
  const { notices } = call;
  const binding = bindingOf(store, call);
  return withModels(gateway, call, ({ current, offered }) => {
    if (!argument) return notice(notices.currentModel(binding.model ?? current));
    const word = argument.toLowerCase();
    const chosen =
      offered.find(({ value }) => value === argument) ??
      offered.find(({ value, name }) => value.toLowerCase() === word || name.toLowerCase() === word);
    if (!chosen && word !== "default")
      return refuse("bad-input", notices.unknownModel(capped(offered.map(({ value }) => value))));
    const write = (): void => chooseModel(store, binding, chosen?.value ?? null);
    return { ...notice(notices.modelChanged(chosen?.value ?? current)), write };
  });
}

export function models(gateway: Gateway, call: Call): Promise<CommandResult> {
  const chosen = bindingOf(gateway.store, call).model;
  return withModels(gateway, call, ({ current, offered }) => {
    const line = ({ value, name }: ModelChoice["offered"][number]): string =>
      `${value === (chosen ?? current) ? "▸" : "•"} ${value}${name === value ? "" : ` (${name})`}`;
    return notice(capped(offered.map(line)).join("\n"));
  });
}
