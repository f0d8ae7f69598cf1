import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { definitions } from "../../adapters/index.ts";
import { PAGE, withReference } from "../../scripts/config-reference.ts";
import { validate } from "../../src/config/validate.ts";

const page = readFileSync(PAGE, "utf8");

test("the reference is current (run `bun scripts/config-reference.ts`)", () => {
  expect(page).toBe(withReference(page));
});

test("the examples are valid", () => {
  const examples = [...page.matchAll(/```toml\n(.*?)```/gs)];
  expect(examples.length).toBeGreaterThan(0);
  for (const [, text] of examples) expect(validate(text, definitions)).toMatchObject({ warnings: [] });
});
