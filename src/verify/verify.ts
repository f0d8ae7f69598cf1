import { ModuleFault } from "../config/external-module.ts";
import type { Clock, Finding } from "../contract/index.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Redactor } from "../runtime/redactor.ts";
import { checkOffline, checkWithSimulator } from "./contract.ts";
import { checkDefinition, checkManifest } from "./definition.ts";
import { checkFixtures } from "./fixtures.ts";
import { NoNetwork } from "./no-network.ts";
import { checkSecrets } from "./secrets.ts";
import { fail, type Subject, warning } from "./subject.ts";
import { checkCapabilities, checkSurface } from "./surface.ts";

export type CheckName = "definition" | "surface" | "manifest" | "capabilities" | "fixtures" | "secrets" | "contract";

export interface Result extends Finding {
  check: CheckName;
}

/** The checks without which there is no adapter to hold to the contract. */
const BUILDING: CheckName[] = ["definition", "surface", "capabilities"];

/** Runs every check on one adapter. `configured` knows the operator's real secrets. */
export async function verifyAdapter(
  load: () => Subject | Promise<Subject>,
  configured: Redactor,
  clock: Clock,
): Promise<Result[]> {
  const results: Result[] = [];
  async function run(
    check: CheckName,
    needs: CheckName[],
    perform: () => Finding[] | Promise<Finding[]>,
  ): Promise<void> {
    const broken = results.find((result) => result.status === "fail" && needs.includes(result.check))?.check;
    const findings = broken
      ? [warning(`not checked, since its ${broken} failed`, "Mend that first.")]
      : await Promise.try(perform).catch((error) => [fail(`it threw: ${messageOf(error)}`, "Mend the adapter.")]);
    results.push(...findings.map((finding) => ({ check, ...finding })));
  }

  using network = new NoNetwork();
  let subject: Subject;
  try {
    subject = await load();
  } catch (error) {
    if (!(error instanceof ModuleFault)) throw error;
    return [{ check: "definition", ...fail(`the file ${error.message}`, error.cure) }];
  }
  await run("definition", [], () => checkDefinition(subject));
  await run("surface", ["definition"], () => checkSurface(subject));
  await run("manifest", [], () => checkManifest(subject));
  await run("capabilities", ["definition", "surface"], () => checkCapabilities(subject));
  await run("fixtures", ["definition", "surface"], () => checkFixtures(subject));
  await run("secrets", [], () => checkSecrets(subject, configured));
  await run("contract", BUILDING, () => checkOffline(subject, network, clock));

  const { definition, harness } = subject;
  if (!harness || results.some(({ check, status }) => status === "fail" && BUILDING.includes(check))) return results;
  network[Symbol.dispose]();
  await run("contract", [], () => checkWithSimulator(definition, harness, clock));
  return results;
}
