import { expect, test } from "bun:test";
import { PlatformError } from "../../src/contract/index.ts";
import { en } from "../../src/notices/en.ts";
import { startWorld } from "../support/world.ts";

const prompt = (world) => world.model.requests.at(-1).body.messages.at(-1).content;
const inGroup = (fields) => ({ chat: "ops", addressee: "self", ...fields });
const fetching = (fetchQuote) => ({ platform: { extend: (adapter) => ({ ...adapter, fetchQuote }) } });

test("G1: a reply that names the bot's message only by its id starts a turn, and shows what was said", async () => {
  const world = await startWorld();
  await world.ask("the time?", inGroup());
  await world.ask("sure?", { chat: "ops", from: "teo", quote: { id: world.platform.sent[0].id, parts: [] } });
  expect(prompt(world)).toContain('[Quoting you: "re: the time?"]');
});

test("G1: so does one that brings the text but not who wrote it, and the part that was quoted is kept", async () => {
  const world = await startWorld();
  await world.ask("the time?", inGroup());
  const quote = { id: world.platform.sent[0].id, parts: [{ type: "text", text: "time" }] };
  await world.ask("sure?", { chat: "ops", from: "teo", quote });
  expect(prompt(world)).toContain('[Quoting you: "time"]');
});

test("G3: a stored message is found by its id, but only in its own chat", async () => {
  const world = await startWorld();
  await world.ask("my locker code is 4417", { id: "private-1" });
  await world.ask("the train is at 7:40", inGroup({ id: "group-1", from: "teo", name: "Teo" }));
  await world.ask("right?", inGroup({ quote: { id: "group-1", parts: [] } }));
  expect(prompt(world)).toContain('[Quoting Teo: "the train is at 7:40"]');
  for (const id of ["private-1", world.platform.sent[0].id]) {
    await world.ask("and this?", inGroup({ quote: { id, parts: [] } }));
    expect(prompt(world)).not.toContain("4417");
  }
});

test("the platform is asked for an unknown one only once there is a turn, and its failure costs no answer", async () => {
  const asked = [];
  const world = await startWorld(
    fetching(async (_, id) => {
      asked.push(id);
      if (id === "gone") throw new PlatformError("fatal", "it was recalled");
      return { sender: { id: "ann", name: "Ann" }, parts: [{ type: "text", text: "from last year" }] };
    }),
  );
  await world.platform.say("chatter", { chat: "ops", quote: { id: "unasked", parts: [] } });
  await world.ask("what?", inGroup({ quote: { id: "old", parts: [] } }));
  expect(prompt(world)).toContain('[Quoting Ann: "from last year"]');
  expect(await world.ask("and?", inGroup({ quote: { id: "gone", parts: [] } }))).toBe("re: and?");
  expect(asked).toEqual(["old", "gone"]);
});

test("group talk that the model refuses does not fail every later turn", async () => {
  const world = await startWorld();
  const refuses = ({ messages }) => JSON.stringify(messages).includes("forbidden");
  world.model.respond((body, stream) =>
    refuses(body) ? stream.fail(400, { error: { message: "Content Exists Risk" } }) : "fine",
  );
  await world.platform.say("forbidden", { chat: "ops", from: "teo" });
  expect([await world.ask("hi", inGroup()), await world.ask("hi", inGroup())]).toEqual([
    en.modelFailed.rejected,
    "fine",
  ]);
});
