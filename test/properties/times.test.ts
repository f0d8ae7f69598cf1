import { expect, test } from "bun:test";
import { startWorld } from "../support/world.ts";

test("a message is answered whatever time its platform gives it", async () => {
  const world = await startWorld();
  for (const sentAt of [Number.NaN, Number.POSITIVE_INFINITY, 1e24, -1e24, -1, 0.5]) {
    expect([sentAt, await world.ask("hi", { sentAt })]).toEqual([sentAt, "re: hi"]);
    expect(world.trace().at(-1).verdict).toBe("replied");
  }
});
