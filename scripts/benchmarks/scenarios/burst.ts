import { median, range, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const USERS = 200;

export default {
  position: 40,
  rows: {
    cpu: { label: `CPU a turn, ${USERS} users at once`, unit: "ms", atMost: 3 },
    peak: { label: "Peak memory in that burst", unit: "MiB", atMost: 100 },
  },
  async measure({ stage: newStage, brief }) {
    const rounds = await repeat(brief ? 1 : 3, async () => {
      await using stage = newStage();
      await stage.open();
      await stage.ask(0);
      const before = stage.cpuMs();
      const lost = await stage.countLost(range(USERS).map((user) => stage.say(user)));
      if (lost > 0) throw new Error(`${lost} of ${USERS} users got no answer`);
      return { cpu: (stage.cpuMs() - before) / USERS, peak: stage.memoryMiB("VmHWM") };
    });
    return { cpu: median(rounds.map(({ cpu }) => cpu)), peak: Math.max(...rounds.map(({ peak }) => peak)) };
  },
} satisfies Scenario;
