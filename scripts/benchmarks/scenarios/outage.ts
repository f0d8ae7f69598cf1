import { repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const OUTAGE_MS = 15_000;
const MESSAGES = 9;
const SENDS = ["sendMessage", "sendMessageDraft", "editMessageText", "sendChatAction"];

export default {
  position: 80,
  rows: { lost: { label: "Replies lost to a 15 s send outage", unit: `of ${MESSAGES}`, atMost: 0 } },
  async measure({ stage: newStage }) {
    const stage = newStage();
    await stage.open();
    await stage.ask(0);
    const faults = SENDS.map((method) => stage.telegram.fail(method, { status: 502 }, { times: Infinity }));
    const outage = Bun.sleep(OUTAGE_MS);
    const questions = await repeat(MESSAGES, async (user) => {
      await Bun.sleep(500);
      return stage.say(user);
    });
    await outage;
    for (const lift of faults) lift();
    return { lost: await stage.countLost(questions) };
  },
} satisfies Scenario;
