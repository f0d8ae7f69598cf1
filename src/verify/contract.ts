import { existsSync } from "node:fs";
import { type Check, contractChecks } from "../../kit/contract/checks.ts";
import type { Harness } from "../../kit/harness.ts";
import { type Exports, ExternalModule, ModuleFault, PROVIDED } from "../config/external-module.ts";
import type { Clock, Definition, Finding } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import { finishesWithin } from "../runtime/signals.ts";
import type { NoNetwork } from "./no-network.ts";
import { offlineChecks } from "./offline.ts";
import { fail, ok, type Subject, warning } from "./subject.ts";

const CURE = "See the contract in docs/adapters.md.";
// Longer than any wait inside a check, which says what it was waiting for.
const CHECK_MS = 15 * SECOND;

async function runAll(checks: Check[], how: string, clock: Clock): Promise<Finding[]> {
  const findings: Finding[] = [];
  let passed = 0;
  for (const { name, notApplicable, run } of checks) {
    try {
      if (notApplicable) findings.push(ok(`not applicable: ${name} (${notApplicable})`));
      else {
        const running = run();
        if (!(await finishesWithin(clock, CHECK_MS, running))) throw new Error("it did not finish");
        await running;
        passed++;
      }
    } catch (error) {
      findings.push(fail(`${name}: ${messageOf(error)}`, CURE));
    }
  }
  return [ok(`${passed} checks passed ${how}`), ...findings];
}

export async function checkOffline(subject: Subject, network: NoNetwork, clock: Clock): Promise<Finding[]> {
  const findings = await runAll(offlineChecks(subject.definition), "without a simulator", clock);
  if (network.attempts === 0) return findings;
  const cure = "Use context.fetch, or give the library context.proxyFor, so that the channel's proxy applies.";
  return [...findings, warning("it makes requests past context.fetch, which were stopped", cure)];
}

function harnessesIn(exports: Exports): Harness[] {
  const harnesses = [exports.default].flat() as Harness[];
  if (harnesses.length > 0 && harnesses.every((harness) => typeof harness?.simulate === "function")) return harnesses;
  throw new ModuleFault("exports no harness", "Its default export is a Harness, or a list of them.");
}

export async function checkWithSimulator(
  definition: Definition,
  { file, required }: NonNullable<Subject["harness"]>,
  clock: Clock,
): Promise<Finding[]> {
  if (!required && !existsSync(file))
    return [warning("the whole suite needs a simulator", `Export a Harness from ${file}.`)];
  const module = new ExternalModule(file, { ...PROVIDED, "turnpike/kit": () => import("../../kit/index.ts") });
  const findings: Finding[] = [];
  try {
    await module.compile();
    // It is this adapter that is being verified, whichever one the harness names.
    for (const harness of await module.run(harnessesIn, clock)) {
      const found = await runAll(contractChecks({ ...harness, definition }), "against its simulator", clock);
      const prefix = harness.name ? `${harness.name}: ` : "";
      findings.push(...found.map((finding) => ({ ...finding, message: prefix + finding.message })));
    }
  } catch (error) {
    if (!(error instanceof ModuleFault)) throw error;
    findings.push(fail(`${file} ${error.message}`, error.cure));
  }
  return findings;
}
