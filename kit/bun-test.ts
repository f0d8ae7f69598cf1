import { afterEach, describe, test } from "bun:test";
import { contractChecks } from "./contract/checks.ts";
import type { Harness } from "./harness.ts";

// Longer than any wait inside a check, which says what it was waiting for.
const TIMEOUT_MS = 15_000;

/** Registers the contract suite with `bun test`. A check that does not apply is skipped, with the reason in its title. */
export function adapterContract(name: string, harness: Harness): void {
  describe(`${name} keeps the adapter contract`, () => {
    for (const { name, notApplicable, run } of contractChecks(harness)) {
      if (notApplicable) test.skip(`${name} (not applicable: ${notApplicable})`, run);
      else test(name, run, TIMEOUT_MS);
    }
  });
}

interface Stoppable {
  stop(): unknown;
}

/** Call once in a file or suite. What it returns takes anything with a `stop`, to be stopped after the test. */
export function stoppedAfterEach(): <T extends Stoppable>(thing: T) => T {
  const running: Stoppable[] = [];
  afterEach(() => Promise.all(running.splice(0).map((thing) => thing.stop())));
  return (thing) => {
    running.unshift(thing);
    return thing;
  };
}
