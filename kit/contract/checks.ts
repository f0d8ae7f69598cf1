import type { Harness } from "../harness.ts";
import { faultRules } from "./faults.ts";
import { receivingRules } from "./receiving.ts";
import { Scene } from "./scene.ts";
import { sendingRules } from "./sending.ts";

export interface Check {
  name: string;
  /** Why the platform rules this check out, if it does. It is then not run. */
  notApplicable?: string;
  /** Rejects if the adapter breaks the contract. */
  run(): Promise<void>;
}

/** What every adapter must do, alone against its simulator. It needs no test runner. */
export function contractChecks(harness: Harness): Check[] {
  return [...receivingRules(harness), ...sendingRules, ...faultRules(harness)].map((rule) => ({
    name: rule.name,
    notApplicable: rule.needs?.map((trait) => harness.lacks?.[trait]).find(Boolean),
    run: () => Scene.play(harness, rule),
  }));
}
