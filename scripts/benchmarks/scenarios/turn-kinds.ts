import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { photo, report } from "../../support/files.ts";
import { median, range, repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import { type Stage, type StageOptions, userId } from "../stage.ts";

// Under Telegram's pace for the whole bot.
const GAP_MS = 100;
const HOOK = `
export const messageReceived = ({ text }) => ({ text: text + " Heard." });
export const messageSending = ({ text }) => ({ text: text.trim() });
`;

interface Kind {
  options?: StageOptions;
  files?: string[];
  /** Untimed work before a user's turn. It gives the further fields of their message. */
  prepare?(stage: Stage, user: number): Promise<object | undefined>;
  /** The turn's last request holds this, or it has not done the work that is being timed. */
  proof: string;
}

function toolCalls(count): Kind {
  const document = Buffer.alloc(2 ** 20, "The bees have come through the winter.\n");
  return {
    proof: `[Page ${count + 1} of`,
    async prepare(stage, user) {
      await stage.ask(user, { document: { ...stage.telegram.file(document), file_name: "bees.txt" } });
      // Each user sends one file, and attachments are numbered from 1.
      const read = (page) => ({ calls: [{ name: "read_attachment", input: { id: user + 1, page } }] });
      for (const call of range(count)) stage.model.next(() => read(call + 2));
    },
  };
}

function image(width, height): Kind {
  let bytes: Uint8Array | undefined;
  return {
    options: { vision: true },
    proof: "data:image/",
    async prepare({ telegram }) {
      bytes ??= await photo(width, height);
      return { photo: [telegram.file(bytes)] };
    },
  };
}

const pdf = (pages): Kind => ({
  proof: "Sheet 1, line 1:",
  prepare: async ({ telegram }) => ({ document: { ...telegram.file(report(pages)), file_name: "bees.pdf" } }),
});

function hooks(count): Kind {
  const files = range(count).map((index) => `hook-${index}.ts`);
  return { options: { settings: { hooks: { files } } }, files, proof: " Heard.".repeat(count) };
}

async function chatter(stage: Stage, chat, count) {
  for (const index of range(count))
    stage.telegram.say({ from: userId(index % 5), chat, text: `Remark ${index + 1}: ${"and so on, ".repeat(20)}` });
  await stage.until("the group's talk to be taken", () => stage.telegram.pending() === 0);
}

const IN_GROUPS = { settings: { channel: { allow_groups: ["*"] } } };

const afterTalk = (count): Kind => ({
  options: IN_GROUPS,
  proof: `Remark ${count}:`,
  async prepare(stage, user) {
    const chat = -userId(user);
    await chatter(stage, chat, count);
    return { chat, mention: true };
  },
});

const KINDS: Record<string, [label: string, kind: Kind]> = {
  tool: ["one tool call", toolCalls(1)],
  tools: ["ten tool calls in a row", toolCalls(10)],
  smallImage: ["a 640 × 480 photo", image(640, 480)],
  largeImage: ["a 4,000 × 3,000 photo", image(4000, 3000)],
  smallPdf: ["a PDF of one page", pdf(1)],
  largePdf: ["a PDF of 200 pages", pdf(200)],
  hook: ["one hook file", hooks(1)],
  hooks: ["ten hook files", hooks(10)],
  littleTalk: ["one passive message before it", afterTalk(1)],
  muchTalk: ["200 passive messages before it", afterTalk(200)],
};

async function timeTurns(stage: Stage, { files = [], prepare, proof }: Kind, samples) {
  for (const name of files) writeFileSync(join(stage.folder, name), HOOK);
  await stage.open();
  const turns = await repeat(samples + 1, async (user) => {
    const fields = await prepare?.(stage, user);
    await Bun.sleep(GAP_MS);
    const before = stage.cpuMs();
    const { sentAt, answeredAt } = await stage.ask(user, fields);
    if (!JSON.stringify(stage.model.requests.at(-1).body).includes(proof))
      throw new Error(`the model was not sent "${proof}"`);
    return { ms: answeredAt - sentAt, cpu: stage.cpuMs() - before };
  });
  // The first loads the code.
  const later = turns.slice(1);
  return { ms: median(later.map(({ ms }) => ms)), cpu: median(later.map(({ cpu }) => cpu)) };
}

async function passiveCpu(stage: Stage, atOnce, rounds) {
  await stage.open();
  await chatter(stage, -userId(0), 1);
  const before = stage.cpuMs();
  await repeat(rounds, () => chatter(stage, -userId(0), atOnce));
  if (stage.model.requests.length > 0) throw new Error("a passive message reached the model");
  return (stage.cpuMs() - before) / (atOnce * rounds);
}

export default {
  position: 107,
  turnpikeOnly: true,
  rows: {
    ...Object.fromEntries(
      Object.entries(KINDS).flatMap(([key, [label]]) => [
        [key, { label: `A turn with ${label}, p50`, unit: "ms" }],
        [`${key}Cpu`, { label: `A turn with ${label}, CPU`, unit: "ms" }],
      ]),
    ),
    passive: { label: "CPU a passive group message, one at a time", unit: "ms" },
    passiveFlood: { label: "CPU a passive group message, 5,000 at once", unit: "ms" },
  },
  async measure({ stage: newStage, brief }) {
    const figures = {};
    for (const [key, [, kind]] of Object.entries(KINDS)) {
      await using stage = newStage(kind.options);
      const { ms, cpu } = await timeTurns(stage, kind, brief ? 3 : 11);
      Object.assign(figures, { [key]: ms, [`${key}Cpu`]: cpu });
    }
    const passive = await passiveCpu(newStage(IN_GROUPS), 1, 200);
    return { ...figures, passive, passiveFlood: await passiveCpu(newStage(IN_GROUPS), 5000, 1) };
  },
} satisfies Scenario;
