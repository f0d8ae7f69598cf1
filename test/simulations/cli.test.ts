import { expect, onTestFinished, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { FROM_SOURCE, prepareTurnpike } from "../../scripts/support/turnpike.ts";
import { controlRoutes } from "../../src/http/control.ts";
import { startWorld } from "../support/world.ts";

test("turnpike simulate works through a running server and without one", async () => {
  const world = await startWorld({ config: { links: [{ channel: "chat", chat: "ops", agent: "assistant" }] } });
  const turnpike = prepareTurnpike({ executable: FROM_SOURCE, folder: world.folder });
  onTestFinished(turnpike.cleanup);
  const simulate = (...args) => turnpike.cli("simulate", ...args);
  writeFileSync(join(world.folder, "hello.toml"), 'channel = "api"\n[[steps]]\ntext = "hi"\nexpect_text = "re: hi"');
  await world.configure({ channels: { api: { type: "native", secret: "env:UNSET", agent: "assistant" } } });

  const [saved, unmet] = await Promise.all([
    simulate("save", "hello", "hello.toml"),
    simulate("--group", "--no-mention", "--role", "admin", "--expect", "replied", "good", "morning"),
  ]);
  expect(saved.code).toBe(0);
  expect(unmet.code).toBe(1);
  expect(unmet.stdout).toMatch(/^1\. admin: silent \(context\).*not met: expect\n0 of 1 passed/s);

  // The fake platform exists only in this process.
  await world.configure({ channels: { chat: undefined }, links: undefined });
  await world.stop();
  const alone = await simulate("run", "hello", "--json");
  expect([alone.code, alone.stderr, JSON.parse(alone.stdout).verdicts]).toEqual([0, "", { replied: 1 }]);
}, 30_000);

test("the command line's door lists, shows, removes and refuses", async () => {
  const world = await startWorld();
  const ask = async (action, body = {}) =>
    (
      await controlRoutes(world.app).request(`/simulations/${action}`, { method: "POST", body: JSON.stringify(body) })
    ).text();
  await ask("save", { name: "a", scenario: { steps: [{ text: "hi" }] } });
  expect(await ask("save", { name: "b", scenario: { steps: [{ text: "hi", role: "king" }] } })).toStartWith(
    "steps[0].role",
  );
  expect(JSON.parse(await ask("list"))).toMatchObject([{ name: "a" }]);
  expect(JSON.parse(await ask("show", { name: "a" })).steps).toMatchObject([{ text: "hi" }]);
  await ask("remove", { name: "a" });
  expect(await ask("run", { name: "a" })).toContain("no such scenario");
  await world.configure({ simulations: { enabled: false } });
  expect(await ask("list")).toContain("switched off");
});
