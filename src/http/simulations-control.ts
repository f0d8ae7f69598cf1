import * as z from "zod";
import type { Gateway } from "../gateway.ts";
import { OperatorError } from "../runtime/errors.ts";
import { NO_SUCH, SWITCHED_OFF, scenario, scenarioName } from "../simulations/scenario.ts";

const MOST_PROBLEMS_SHOWN = 10;

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, whole: string): z.output<Schema> {
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const problems = error.issues.map(({ path, message }) => `${z.core.toDotPath(path) || whole}: ${message}`);
  throw new OperatorError(problems.slice(0, MOST_PROBLEMS_SHOWN).join("\n"));
}

/** What `turnpike simulate` may ask. */
export async function simulate(
  gateway: Gateway,
  action: string,
  body: { name?: unknown; scenario?: unknown },
  signal: AbortSignal,
): Promise<object> {
  if (!gateway.config().simulations.enabled) throw new OperatorError(SWITCHED_OFF);
  const simulations = await gateway.simulations();
  if (action === "list") return simulations.list();
  if (action === "try") return simulations.run(checked(scenario, body.scenario, "scenario"), signal);

  const name = checked(scenarioName, body.name, "name");
  if (action === "save") {
    await simulations.save(name, checked(scenario, body.scenario, "scenario"));
    return { name };
  }
  const saved = simulations.find(name);
  if (!saved) throw new OperatorError(`${NO_SUCH} \`turnpike simulate list\` shows those that are saved.`);
  if (action === "remove") await simulations.remove(name);
  return action === "run" ? simulations.run(saved, signal) : saved;
}
