import { OperatorError } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { Scenario } from "./scenario.ts";

export interface Listed {
  name: string;
  chatType: Scenario["chat_type"];
  steps: number;
  savedAt: number;
}

export function listScenarios(store: Store): Listed[] {
  return store.all(
    `SELECT name, scenario ->> 'chat_type' AS chatType, json_array_length(scenario, '$.steps') AS steps, saved_at AS savedAt
     FROM scenarios ORDER BY name`,
  );
}

export function findScenario(store: Store, name: string): Scenario | undefined {
  const row = store.get<{ scenario: string }>("SELECT scenario FROM scenarios WHERE name = ?", name);
  return row && JSON.parse(row.scenario);
}

/** Replaces any of the same name. */
export function saveScenario({ store, clock, config }: Services, name: string, scenario: Scenario): Promise<void> {
  return store.commit(() => {
    const { max_scenarios } = config().simulations;
    const sql = "SELECT count(*) AS others FROM scenarios WHERE name != ?";
    const others = store.get<{ others: number }>(sql, name)?.others ?? 0;
    if (others >= max_scenarios && !findScenario(store, name))
      throw new OperatorError(`No more than simulations.max_scenarios (${max_scenarios}) are kept. Remove one first.`);
    store.run("INSERT OR REPLACE INTO scenarios VALUES (?, ?, ?)", name, JSON.stringify(scenario), clock.now());
  });
}

/** Whether there was one. */
export function removeScenario(store: Store, name: string): Promise<boolean> {
  return store.commit(() => store.run("DELETE FROM scenarios WHERE name = ?", name).changes > 0);
}
