import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runToEnd } from "../../support/children.ts";
import { median, percentile, range, repeat } from "../samples.ts";
import { type Bench, type Scenario, Skipped } from "../scenario.ts";
import { MOST_USERS } from "../stage.ts";

const SYNC_MS = 30;
const LONE_TURNS = 5;
const STREAM = { turns: 100, gapMs: 50 };
// For what is written after the last reply has left.
const AFTERMATH_MS = 300;
// Telegram's own pace would hide the disk's.
const UNPACED = { channel: { bot_sends_per_second: 100_000 } };

/** With the seccomp filter, strace stops the process at no other call. */
const strace = (log: string, delayMs: number) => [
  ...["strace", "-f", "--seccomp-bpf", "-o", log, "-e", "trace=fsync,fdatasync"],
  ...(delayMs > 0 ? ["-e", `inject=fsync,fdatasync:delay_enter=${delayMs}ms`] : []),
];

async function onDisk({ stage: newStage }: Bench, delayMs: number) {
  const logIn = (folder) => join(folder, "syncs.log");
  await using stage = newStage({ settings: UNPACED, wrap: (folder) => strace(logIn(folder), delayMs) });
  const logged = (pattern) => readFileSync(logIn(stage.folder), "utf8").match(pattern)?.length ?? 0;
  const syncs = () => logged(/\bf(data)?sync\(/g);
  let users = 0;
  /** Each user is new, so no reply waits for its chat's pace. */
  async function time(turns: number, gapMs = 0) {
    const before = syncs();
    const questions = [];
    for (const _ of range(turns)) {
      questions.push(stage.say(users++));
      if (gapMs > 0) await Bun.sleep(gapMs);
    }
    const lost = await stage.countLost(questions);
    if (lost > 0) throw new Error(`${lost} of ${turns} users got no answer`);
    await Bun.sleep(AFTERMATH_MS);
    const until = (moment) => questions.map((question) => question[moment] - question.sentAt);
    return { syncs: (syncs() - before) / turns, asked: until("askedAt"), answered: until("answeredAt") };
  }

  await stage.open();
  await time(1);
  const lone = await repeat(LONE_TURNS, () => time(1));
  const burst = await time(MOST_USERS);
  const stream = await time(STREAM.turns, STREAM.gapMs);
  // A message is synced before the model hears of it, so no turn can have been quicker than the delay.
  const quickest = Math.min(...[...lone, burst, stream].flatMap(({ asked }) => asked));
  if (delayMs > 0 && (quickest < delayMs || logged(/\(DELAYED\)/g) !== syncs()))
    throw new Error("strace did not delay every sync");
  return {
    lone: median(lone.flatMap(({ answered }) => answered)),
    loneSyncs: Math.max(...lone.map(({ syncs }) => syncs)),
    burst: Math.max(...burst.answered),
    burstSyncs: burst.syncs,
    stream: percentile(stream.answered, 95),
    streamSyncs: stream.syncs,
  };
}

const SLOWED = `syncs of ${SYNC_MS} ms`;

export default {
  position: 65,
  turnpikeOnly: true,
  rows: {
    lone: { label: `A lone turn with ${SLOWED}, p50`, unit: "ms" },
    loneSyncs: { label: "Disk syncs for that turn", atMost: 4 },
    usualBurst: { label: `The last reply to ${MOST_USERS} users at once, on this disk`, unit: "ms" },
    burst: { label: `The same with ${SLOWED}`, unit: "ms" },
    burstSyncs: { label: "Disk syncs a turn in that burst" },
    stream: { label: `A turn among ${1000 / STREAM.gapMs} a second with ${SLOWED}, p95`, unit: "ms" },
    streamSyncs: { label: "Disk syncs a turn at that rate" },
  },
  async measure(bench) {
    if (!Bun.which("strace")) throw new Skipped("strace is not installed (apt-get install strace).");
    const { code, stderr } = await runToEnd([...strace("/dev/null", SYNC_MS), "true"]);
    if (code !== 0 || stderr) throw new Skipped(`strace cannot filter and delay calls here.\n${stderr}`);
    const usual = await onDisk(bench, 0);
    return { usualBurst: usual.burst, ...(await onDisk(bench, SYNC_MS)) };
  },
} satisfies Scenario;
