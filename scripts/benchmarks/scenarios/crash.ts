import { range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import { answerTo, type Stage } from "../stage.ts";

const CHATS = 5;
// Time for a reply that has already arrived to be sent again.
const AFTERMATH_MS = 3000;

function holdModel({ model }: Stage, handler) {
  const before = model.requests.length;
  model.respond(handler);
  return { reached: () => model.requests.length > before, lift: () => model.respond(answerTo) };
}

function holdSends({ telegram }: Stage, fault) {
  const before = telegram.calls.length;
  return {
    reached: () => telegram.calls.slice(before).some(({ method }) => method === "sendMessage"),
    lift: telegram.fail("sendMessage", fault, { times: Infinity }),
  };
}

/** Each keeps the turns at one point of their way, so that the kill lands there however fast the subject is. */
const MOMENTS = [
  (stage) => holdModel(stage, () => {}),
  (stage) => holdModel(stage, (_body, stream) => stream.text("Let me think. ")),
  (stage) => holdSends(stage, "hang"),
  (stage) => holdSends(stage, "apply-then-hang"),
];
const MESSAGES = CHATS * MOMENTS.length;

export default {
  position: 90,
  rows: {
    lost: { label: "Replies lost to kill -9", unit: `of ${MESSAGES}`, atMost: 0 },
    repeated: { label: "Replies repeated after kill -9", unit: `of ${MESSAGES}` },
  },
  async measure({ stage: newStage }) {
    const total = { lost: 0, repeated: 0 };
    for (const hold of MOMENTS) {
      await using stage = newStage();
      await stage.open();
      await stage.ask(CHATS);
      const { reached, lift } = hold(stage);
      const questions = range(CHATS).map((user) => stage.say(user));
      await stage.until("the moment to kill", () => stage.telegram.pending() === 0 && reached());
      await Bun.sleep(1000);
      await stage.kill();
      lift();
      await stage.until("the end of the poll", () => !stage.telegram.polling());
      await stage.open();
      total.lost += await stage.countLost(questions);
      await Bun.sleep(stage.subject.slow ? 10 * AFTERMATH_MS : AFTERMATH_MS);
      total.repeated += questions.filter((question) => stage.timesAnswered(question) > 1).length;
    }
    return total;
  },
} satisfies Scenario;
