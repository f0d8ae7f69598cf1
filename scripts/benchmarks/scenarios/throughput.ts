import { nativeCaller } from "../native-caller.ts";
import { median, range, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import type { Stage } from "../stage.ts";

const CALLERS = 32;
const TURNS_A_CHAT = 10;

async function load(stage: Stage, way: "waiting" | "calledBack", turnsEach: number) {
  await stage.open();
  const takeTurn = nativeCaller(stage)[way];
  await takeTurn("first", "hi");
  const [cpuBefore, startedAt] = [stage.cpuMs(), performance.now()];
  // Each caller waits for its reply, since messages that queue in one chat would share a turn.
  const call = (caller) => repeat(turnsEach, (turn) => takeTurn(`${caller}-${Math.floor(turn / TURNS_A_CHAT)}`, "hi"));
  await Promise.all(range(CALLERS).map(call));
  const turns = CALLERS * turnsEach;
  const rate = (1000 * turns) / (performance.now() - startedAt);
  const cpu = (stage.cpuMs() - cpuBefore) / turns;
  await stage.kill();
  return { rate, cpu };
}

export default {
  position: 50,
  turnpikeOnly: true,
  rows: {
    waiting: { label: "Turns a second, native channel with `?wait=true`", atLeast: 500 },
    calledBack: { label: "Turns a second, native channel with 202 and `reply_url`", atLeast: 500 },
    cpu: { label: "CPU a turn at that rate", unit: "ms" },
  },
  async measure({ stage, brief }) {
    const rounds = (way) => repeat(brief ? 1 : 3, () => load(stage({ native: true }), way, brief ? 40 : 100));
    const waiting = await rounds("waiting");
    const calledBack = await rounds("calledBack");
    return {
      waiting: median(waiting.map(({ rate }) => rate)),
      calledBack: median(calledBack.map(({ rate }) => rate)),
      cpu: median(calledBack.map(({ cpu }) => cpu)),
    };
  },
} satisfies Scenario;
