import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { PAGE, withReference } from "../../scripts/config-reference.ts";

test("the reference is current (run `bun scripts/config-reference.ts`)", () => {
  const page = readFileSync(PAGE, "utf8");
  expect(page).toBe(withReference(page));
});
