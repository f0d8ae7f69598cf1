import { expect, test } from "bun:test";
import { planRounds } from "../../scripts/crashes/plan.ts";
import { judge } from "../../scripts/crashes/verdict.ts";
import { en } from "../../src/notices/en.ts";

const message = (text, life, marked = false) => ({ text, life, marked });

/** A two-part answer with a fair repeat, a draft that a kill left in a group, and a poison message. */
const soundRun = () => ({
  said: [
    { marker: "m1x", chat: "private", life: 1 },
    { marker: "m2x", chat: "group", life: 1 },
    { marker: "m3x", chat: "private", life: 2, poison: true },
  ],
  answers: [
    { id: 0, markers: ["m1x"], words: 3 },
    { id: 1, markers: ["m2x"], words: 2 },
    { id: 2, markers: ["m2x"], words: 2 },
    { id: 3, markers: ["m3x"], words: 2 },
  ],
  chats: {
    private: {
      shown: [message("a0w0 a0w1", 1), message("a0w2", 1), message("a0w2", 2, true), message(en.setAside, 6)],
    },
    group: { draftsStay: true, shown: [message("a1w0", 1), message("a2w0 a2w1", 2, true)] },
  },
});

test("the crash test's judge accepts a sound run", () => {
  expect(judge(soundRun())).toEqual({
    violations: [],
    counts: { answered: 2, lost: 0, "set aside": 1, "in several parts": 1, "marked repeats": 1, "drafts left": 1 },
  });
});

const change = (target, fields) => void Object.assign(target, fields);

test.each([
  ["a lost answer", "m1x has no whole answer", (chat) => chat.shown.splice(0, 3)],
  ["a lost part", "3 words in order", (chat) => chat.shown.splice(0, 1)],
  ["parts out of order", "3 words in order", (chat) => chat.shown.push(chat.shown.shift())],
  ["a repeat after a later part", "3 words in order", (chat) => change(chat.shown[2], { text: "a0w0 a0w1" })],
  ["an unmarked repeat", "repeated with no mark", (chat) => change(chat.shown[2], { marked: false })],
  ["a repeat under a new key", "under another key", (chat) => change(chat.shown[2], { key: "new" })],
  ["a repeat with no kill between", "outcome was known", (chat) => change(chat.shown[1], { life: 2 })],
  ["a needless mark", "no kill came after", (chat) => change(chat.shown[0], { marked: true })],
  ["one key for two parts", "two different texts", (chat) => chat.shown.map((part) => change(part, { key: "k" }))],
  ["a preview left in view", "still in view", (chat) => change(chat, { preview: "a0w0" })],
  ["an error notice", "no answer", (chat) => chat.shown.push(message(en.internalError, 2))],
  ["an answer in the wrong chat", "another chat's", (chat) => chat.shown.push(message("a2w0 a2w1", 2))],
  ["poison dropped in silence", "m3x has no whole answer", (chat) => chat.shown.pop()],
  ["a left draft with no mark after it", "not marked", (_, group) => change(group.shown[1], { marked: false })],
  ["a draft never finished", "m2x has no whole answer", (_, group) => group.shown.pop()],
  ["a second answer", "asked again", (_, group) => change(group, { draftsStay: false })],
  ["a harmless message set aside", "harmless", (_, group) => change(group.shown[1], { text: en.setAside })],
])("the crash test's judge finds %s", (_name, complaint, doctor) => {
  const run = soundRun();
  doctor(run.chats.private, run.chats.group);
  expect(judge(run).violations.join("\n")).toContain(complaint);
});

test("the seed fixes the crash test's plan", () => {
  const plan = (seed) => planRounds({ seed, messages: 100, moments: ["a", "b"] });
  expect(plan(1)).toEqual(plan(1));
  expect(plan(1)).not.toEqual(plan(2));
  expect(plan(1).rounds.flatMap(({ said }) => said)).toHaveLength(100);
});
