import { median, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import type { Stage } from "../stage.ts";

async function timeStart(stage: Stage) {
  const question = stage.say(0);
  const startedAt = performance.now();
  stage.start();
  await stage.within("an answer", question.answered.promise);
  const cpuMs = stage.cpuMs();
  await stage.until("the acknowledgement", () => stage.telegram.pending() === 0);
  await stage.stop();
  return { ms: question.answeredAt - startedAt, cpuMs };
}

export default {
  position: 20,
  rows: {
    fresh: { label: "Start to first reply, no database yet", unit: "ms", atMost: 150 },
    existing: { label: "Start to first reply, existing database", unit: "ms", atMost: 150 },
    cpu: { label: "CPU for that start and reply", unit: "ms" },
  },
  async measure({ stage: newStage, brief }) {
    const rounds = await repeat(brief ? 3 : 15, async () => {
      const stage = newStage();
      return { fresh: await timeStart(stage), existing: await timeStart(stage) };
    });
    return {
      fresh: median(rounds.map(({ fresh }) => fresh.ms)),
      existing: median(rounds.map(({ existing }) => existing.ms)),
      cpu: median(rounds.map(({ existing }) => existing.cpuMs)),
    };
  },
} satisfies Scenario;
