import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { HOUR } from "../../src/runtime/clock.ts";
import { states, tell } from "../outbox/support.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

const worldWith = (extend) => startWorld({ platform: { extend: (adapter) => ({ ...adapter, ...extend(adapter) }) } });

test("an adapter that throws for its capabilities still answers, and admins hear why once", async () => {
  const world = await worldWith(() => ({ capabilities: () => null.dialect }));
  await tell(world, "hi");
  await until(() => world.platform.sent.length === 2);
  await world.quiet();
  expect(world.platform.texts().sort()).toEqual([expect.stringContaining("threw in capabilities()"), "re: hi"]);
});

test("a send that returns nothing counts as sent", async () => {
  const world = await worldWith((adapter) => ({ send: async (...call) => void (await adapter.send(...call)) }));
  await world.ask("hi");
  await world.quiet();
  expect(states(world)).toEqual(["sent"]);
});

test("admins hear each cause that an adapter reports once a day", async () => {
  const world = await startWorld();
  const { alert } = world.app.channels.contextFor(world.app.channels.get("chat").config);
  for (const cause of ["one", "one", "two"]) alert(cause, "Mend it.");
  await until(() => world.platform.sent.length === 2);
  await world.clock.advance(24 * HOUR);
  alert("one", "Mend it.");
  await until(() => world.platform.sent.length === 3);
  await world.quiet();
  expect(world.platform.texts()).toEqual(
    ["one", "two", "one"].map((cause) => en.channelNeedsAdmin("chat", cause, "Mend it.")),
  );
});

test("a held alert is dropped when its channel works again, and others stay", async () => {
  const allowance = { sends: 5, windowMs: HOUR, per: "chat", proactive: false };
  const world = await startWorld({ platform: { capabilities: { allowance } } });
  const rows = () => world.app.store.all("SELECT state FROM deliveries ORDER BY id").map(({ state }) => state);
  for (const name of ["chat", "other"]) world.app.alerts.parked(name, "it was signed out", "Sign in.");
  await until(() => rows().join() === "held,held");
  await world.crash();
  await until(() => rows()[0] === "dropped");
  await tell(world, "hi");
  await until(() => world.platform.sent.length === 2);
  expect(world.platform.texts()).toEqual([en.channelParked("other", "it was signed out", "Sign in."), "re: hi"]);
});
