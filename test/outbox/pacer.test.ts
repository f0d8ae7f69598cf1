import { expect, test } from "bun:test";
import { Pacer } from "../../src/outbox/pacer.ts";
import { fakeClock } from "../support/clock.ts";

const pacing = { chat: { intervalMs: 3000, burst: 3 }, channel: { intervalMs: 100, burst: 10 } };
const chat = (name) => ({ channel: "tg", chat: String(name) });
const { signal } = new AbortController();

test("sends that queued for a busy channel still reach their chat at its own rate", async () => {
  const clock = fakeClock(0);
  const pacer = new Pacer(clock);
  for (let other = 0; other < 200; other++) pacer.take(chat(other), pacing, signal);
  const times = Array.from({ length: 9 }, () => pacer.take(chat("group"), pacing, signal).then(clock.now));
  await clock.advance(60_000);
  const sorted = (await Promise.all(times)).sort((a, b) => a - b);
  for (const [index, at] of sorted.entries()) expect(at - sorted[0]).toBeGreaterThanOrEqual((index - 2) * 3000);
  expect(sorted.at(-1)).toBeLessThan(40_000);
});

test("drafts leave half of a burst to answers", () => {
  const clock = fakeClock(0);
  const pacer = new Pacer(clock);
  const drafts = Array.from({ length: 20 }, (_, index) => pacer.takeSpare(chat(index), pacing));
  expect(drafts.filter(Boolean)).toHaveLength(5);
  for (let answer = 0; answer < 5; answer++) pacer.take(chat(answer), pacing, signal);
  expect(clock.pending()).toEqual([]);
});
