import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { definitions } from "../../adapters/index.ts";
import { PAGE, withReference } from "../../scripts/config-reference.ts";
import { validate } from "../../src/config/validate.ts";

const page = readFileSync(PAGE, "utf8");

test("the reference is current (run `bun scripts/config-reference.ts`)", () => {
  expect(page).toBe(withReference(page));
});

test.each(["configuration", "hooks", "mcp"])("the examples in %s.md are valid", (name) => {
  const examples = [
    ...readFileSync(PAGE.replace(/configuration(?=\.md$)/, name), "utf8").matchAll(/```toml\n(.*?)```/gs),
  ];
  expect(examples.length).toBeGreaterThan(0);
  for (const [, text] of examples) expect(validate(text, definitions)).toMatchObject({ warnings: [] });
});
