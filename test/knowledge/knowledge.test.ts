import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

test("an agent searches only its own folder, which leaves the index once it is no longer named", async () => {
  const world = await startWorld();
  for (const name of ["shop", "staff"]) {
    mkdirSync(join(world.folder, name));
    writeFileSync(join(world.folder, name, "hours.txt"), `The ${name} door opens at nine.`);
  }
  const search = (agent) => world.app.knowledge.search(agent, "door", 3);
  const passages = () => world.app.store.all("SELECT 1 FROM passages").length;
  expect(await search("assistant")).toEqual([]);

  await world.configure({
    agents: { assistant: { knowledge: "shop" }, hr: { model: "local", knowledge: "./staff/" } },
  });
  await until(async () => (await search("assistant")).length > 0 && (await search("hr")).length > 0);
  expect(await search("assistant")).toEqual([{ source: "hours.txt", text: "The shop door opens at nine." }]);
  expect(await world.app.knowledge.list("hr")).toEqual([{ path: "hours.txt", textBytes: 29, fault: null }]);

  await world.configure({ agents: { hr: { knowledge: undefined } } });
  expect(await search("hr")).toEqual([]);
  await until(() => passages() === 1);

  await world.crash(() => writeFileSync(world.configFile, world.configText().replace('knowledge = "shop"', "")));
  await until(() => passages() === 0);
});

test("no document is started while a person's attachment waits to be read", async () => {
  const world = await startWorld();
  const { store, knowledge } = world.app;
  mkdirSync(join(world.folder, "docs"));
  writeFileSync(join(world.folder, "docs", "a.txt"), "apple");
  const held = world.model.hold();
  await world.platform.say("hi");
  const stream = await held;
  const unread = `INSERT INTO attachments (message, part, kind, name, mime_type, bytes, disk_bytes, created_at)
    SELECT id, 0, 'file', 'a', 'text/plain', 1, 1, received_at FROM messages`;
  await store.note(() => store.run(unread));
  const sleeps = [];
  const { sleep } = world.clock;
  world.clock.sleep = (ms, signal) => {
    sleeps.push(ms);
    return sleep(ms, signal);
  };

  await world.configure({ agents: { assistant: { knowledge: "docs" } } });
  await until(() => store.get("SELECT 1 FROM documents") && sleeps.includes(1000));
  expect(await knowledge.list("assistant")).toEqual([]);
  stream.text("Hello");
  stream.finish();
  await world.quiet();
  await world.clock.advance(1000);
  await until(async () => (await knowledge.list("assistant")).length === 1);
});
