import { median, percentile, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

// At most 20 sends a second in all and under one a second in each chat, so that no reply waits for pacing.
const CHATS = 25;
const GAP_MS = 50;

export default {
  position: 30,
  rows: {
    askedP50: { label: "Message to model request, p50", unit: "ms", atMost: 3 },
    askedP99: { label: "Message to model request, p99", unit: "ms", atMost: 10 },
    answeredP50: { label: "Message to whole reply, p50", unit: "ms", atMost: 10 },
    cpu: { label: "CPU a turn, one at a time", unit: "ms" },
  },
  async measure({ stage: newStage, brief }) {
    const stage = newStage();
    await stage.open();
    const turn = async (index) => {
      const question = await stage.ask(index % CHATS);
      await Bun.sleep(GAP_MS);
      return question;
    };
    await repeat(CHATS, turn);
    const before = stage.cpuMs();
    const questions = await repeat(brief ? 100 : 500, turn);
    const toModel = questions.map(({ sentAt, askedAt }) => askedAt - sentAt);
    return {
      askedP50: median(toModel),
      askedP99: percentile(toModel, 99),
      answeredP50: median(questions.map(({ sentAt, answeredAt }) => answeredAt - sentAt)),
      cpu: (stage.cpuMs() - before) / questions.length,
    };
  },
} satisfies Scenario;
