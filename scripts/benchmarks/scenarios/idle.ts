import type { Scenario } from "../scenario.ts";

// Even with --quick: the runtime collects garbage for half a minute after any work, and less would show only that.
const WATCH_MS = 60_000;

export default {
  position: 10,
  rows: {
    resident: { label: "Idle memory after a reply, resident", unit: "MiB", atMost: 50 },
    private: { label: "Idle memory after a reply, RssAnon", unit: "MiB", atMost: 15 },
    cpu: { label: "Idle CPU", unit: "% of a core", atMost: 0.1 },
  },
  async measure({ stage: newStage }) {
    const stage = newStage();
    // A slow subject's start-up work goes on long after its first reply.
    const settleMs = stage.subject.slow ? 60_000 : 5000;
    await stage.open();
    await stage.ask(0);
    await Bun.sleep(settleMs);
    const memory = { resident: stage.memoryMiB("VmRSS"), private: stage.memoryMiB("RssAnon") };
    const before = stage.cpuMs();
    await Bun.sleep(WATCH_MS);
    return { ...memory, cpu: (100 * (stage.cpuMs() - before)) / WATCH_MS };
  },
} satisfies Scenario;
