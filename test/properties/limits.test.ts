import { expect, test } from "bun:test";
import { asked, begin, finish } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

test("a message is answered whatever time its platform gives it", async () => {
  const world = await startWorld();
  for (const sentAt of [Number.NaN, Number.POSITIVE_INFINITY, 1e24, -1e24, -1, 0.5]) {
    expect([sentAt, await world.ask("hi", { sentAt })]).toEqual([sentAt, "re: hi"]);
    expect(world.trace().at(-1).verdict).toBe("replied");
  }
});

test("D10: what waits beyond turns.max_merged_characters gets a turn of its own", async () => {
  const world = await startWorld({ config: { turns: { max_merged_characters: 10 } } });
  const stream = await begin(world, "first");
  for (const text of ["AAAAA", "BBBBB", "CCCCC"]) await world.platform.say(text);
  finish(stream, "done");
  await world.quiet();
  expect([1, 2].map((index) => asked(world, index).match(/[ABC]{5}/g))).toEqual([["AAAAA", "BBBBB"], ["CCCCC"]]);
});
