import { range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import { answerTo, type Stage, userId } from "../stage.ts";

const TOKEN_CHARACTERS = 4;
const TOKENS_AT_ONCE = 25;
const PAUSE_MS = 10;

const section = (number) =>
  `## Part ${number}\n\nSome **bold** words, \`code\` and a [link](https://example.com/${number}), ` +
  `then ${"plain words that go on, ".repeat(8)}and 一点中文.\n\n- one\n- two\n\n\`\`\`js\nlet x = ${number} < 2;\n\`\`\`\n\n`;

async function streamAnswer(stage: Stage, characters: number) {
  const sections = Math.ceil(characters / section(10).length);
  const text = range(sections).map(section).join("");
  await stage.open();
  await stage.ask(0);
  stage.model.next(async (body, stream) => {
    for (const token of range(Math.ceil(text.length / TOKEN_CHARACTERS))) {
      stream.text(text.slice(token * TOKEN_CHARACTERS, (token + 1) * TOKEN_CHARACTERS));
      if (token % TOKENS_AT_ONCE === 0) await Bun.sleep(PAUSE_MS);
    }
    return answerTo(body);
  });
  const before = stage.cpuMs();
  await stage.ask(1);
  const cost = { cpu: stage.cpuMs() - before, peak: stage.memoryMiB("VmHWM") };
  const shown = stage.telegram.messages(userId(1)).flatMap((message) => message.text.match(/Part \d+/g) ?? []);
  if (shown.length !== sections) throw new Error(`${shown.length} of the answer's ${sections} sections arrived`);
  await stage.kill();
  return cost;
}

export default {
  position: 100,
  turnpikeOnly: true,
  rows: {
    shortCpu: { label: "Streamed answer of 10,000 characters, CPU", unit: "ms" },
    cpu: { label: "Streamed answer of 100,000 characters, CPU", unit: "ms" },
    peak: { label: "Peak memory for that answer", unit: "MiB" },
  },
  async measure({ stage }) {
    const short = await streamAnswer(stage(), 10_000);
    return { shortCpu: short.cpu, ...(await streamAnswer(stage(), 100_000)) };
  },
} satisfies Scenario;
