import type { SessionConfigOption } from "@agentclientprotocol/sdk";

/** The models that an agent's session offers. */
export interface ModelChoice {
  /** The id of the option that sets it. */
  option: string;
  current: string;
  offered: { value: string; name: string }[];
}

export function modelChoiceOf(options: SessionConfigOption[] | null | undefined): ModelChoice | undefined {
  const found = options?.find(({ category }) => category === "model") ?? options?.find(({ id }) => id === "model");
  if (found?.type !== "select") return undefined;
  const offered = found.options.flatMap((entry) => ("group" in entry ? entry.options : [entry]));
  return { option: found.id, current: found.currentValue, offered };
}
