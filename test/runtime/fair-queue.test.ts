import { expect, test } from "bun:test";
import { FairQueue } from "../../src/runtime/fair-queue.ts";
import { settle } from "../support/clock.ts";

function queueOf(slots) {
  const queue = new FairQueue(slots);
  const started = [];
  const add = (name, { priority = "person", signal = new AbortController().signal, hold } = {}) =>
    queue.run({ actor: name[0], priority, signal }, async () => {
      started.push(name);
      await hold;
    });
  return { queue, started, add };
}

test("M8 actors take turns, and people go before background work", async () => {
  const { started, add } = queueOf(1);
  const first = add("a1");
  const summary = add("s1", { priority: "background" });
  await Promise.all([first, summary, ...["a2", "a3", "b1", "b2", "c1"].map((name) => add(name))]);
  expect(started).toEqual(["a1", "b1", "c1", "a2", "b2", "a3", "s1"]);
});

test("M8 a request may leave from any place in the line", async () => {
  const { started, add } = queueOf(1);
  const stop = new AbortController();
  const { signal } = stop;
  const all = [add("a1"), add("b1", { signal }), add("c1"), add("c2", { signal }), add("c3"), add("d1", { signal })];
  stop.abort("stopped");
  const results = await Promise.allSettled([...all, add("e1", { signal }), add("b2")]);
  expect(results.filter(({ reason }) => reason === "stopped")).toHaveLength(4);
  expect(started).toEqual(["a1", "c1", "b2", "c3"]);
});

test("work that fails gives its slot back", async () => {
  const { started, add } = queueOf(1);
  await Promise.allSettled([add("a1", { hold: Promise.reject(new Error("broke")) }), add("b1")]);
  expect(started).toEqual(["a1", "b1"]);
});

test("growing admits at once, and shrinking waits for running work", async () => {
  const { queue, started, add } = queueOf(1);
  const [a, b] = [Promise.withResolvers(), Promise.withResolvers()];
  const all = [add("a1", { hold: a.promise }), add("b1", { hold: b.promise }), add("c1")];
  queue.resize(2);
  queue.resize(1);
  a.resolve();
  await settle();
  expect(started).toEqual(["a1", "b1"]);
  b.resolve();
  await Promise.all(all);
  expect(started).toEqual(["a1", "b1", "c1"]);
});
