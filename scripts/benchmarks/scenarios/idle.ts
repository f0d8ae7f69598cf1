import type { Scenario } from "../scenario.ts";

export default {
  position: 10,
  rows: {
    resident: { label: "Idle memory after a reply, resident", unit: "MiB", atMost: 50 },
    private: { label: "Idle memory after a reply, RssAnon", unit: "MiB", atMost: 15 },
    cpu: { label: "Idle CPU", unit: "% of a core", atMost: 0.1 },
  },
  async measure({ stage: newStage, brief }) {
    const stage = newStage();
    // A slow subject's start-up work goes on long after its first reply. The full watch spans two long polls.
    const settleMs = stage.subject.slow ? 60_000 : 5000;
    const watchMs = brief && !stage.subject.slow ? 10_000 : 60_000;
    await stage.open();
    await stage.ask(0);
    await Bun.sleep(settleMs);
    const memory = { resident: stage.memoryMiB("VmRSS"), private: stage.memoryMiB("RssAnon") };
    const before = stage.cpuMs();
    await Bun.sleep(watchMs);
    return { ...memory, cpu: (100 * (stage.cpuMs() - before)) / watchMs };
  },
} satisfies Scenario;
