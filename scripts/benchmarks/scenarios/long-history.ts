import { nativeCaller } from "../native-caller.ts";
import { median, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const EARLIER_TURNS = 1000;
const SAMPLES = 100;
const TEXT = "And what would you do about the next one, if the first had not worked out as we had hoped?";

export default {
  position: 110,
  turnpikeOnly: true,
  rows: {
    asked: { label: "After 1,000 turns in one chat, message to model request, p50", unit: "ms" },
    cpu: { label: "After 1,000 turns in one chat, CPU a turn", unit: "ms" },
    bytes: { label: "The request that carries that history", unit: "bytes" },
  },
  async measure({ stage: newStage }) {
    // The native channel, since Telegram's pace would stretch this to 20 minutes.
    const stage = newStage({ native: true });
    const { requests } = stage.model;
    await stage.open();
    const { waiting } = nativeCaller(stage);
    const turn = async () => {
      // The simulator would otherwise keep a thousand copies of the history.
      requests.length = 0;
      const sentAt = performance.now();
      await waiting("long", TEXT);
      return requests[0].at - sentAt;
    };
    await repeat(EARLIER_TURNS, turn);
    const before = stage.cpuMs();
    const toModel = await repeat(SAMPLES, turn);
    return { asked: median(toModel), cpu: (stage.cpuMs() - before) / SAMPLES, bytes: requests[0].bytes };
  },
} satisfies Scenario;
