import { range } from "../samples.ts";
import type { Scenario } from "../scenario.ts";
import { answerTo, type Stage, userId } from "../stage.ts";

const TOKEN_CHARACTERS = 4;
const TOKENS_AT_ONCE = 25;
const PAUSE_MS = 10;

const section = (number) =>
  `## Part ${number}\n\nSome **bold** words, \`code\` and a [link](https://example.com/${number}), ` +
  `then ${"plain words that go on, ".repeat(8)}and 一点中文.\n\n- one\n- two\n\n\`\`\`js\nlet x = ${number} < 2;\n\`\`\`\n\n`;

async function streamAnswer(stage: Stage, tokens: number, paced: boolean) {
  const sections = Math.round((tokens * TOKEN_CHARACTERS) / section(10).length);
  const text = range(sections).map(section).join("");
  await stage.open();
  await stage.ask(0);
  stage.model.next(async (body, stream) => {
    for (const token of range(Math.ceil(text.length / TOKEN_CHARACTERS))) {
      stream.text(text.slice(token * TOKEN_CHARACTERS, (token + 1) * TOKEN_CHARACTERS));
      if (paced && token % TOKENS_AT_ONCE === 0) await Bun.sleep(PAUSE_MS);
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
    shortCpu: { label: "Streamed answer of 2,000 tokens, paced, CPU", unit: "ms" },
    cpu: { label: "Streamed answer of 20,000 tokens, paced, CPU", unit: "ms" },
    ratio: { label: "The longer over the shorter, paced", unit: "times", atMost: 12 },
    instantShortCpu: { label: "Streamed answer of 2,000 tokens, instant, CPU", unit: "ms" },
    instantCpu: { label: "Streamed answer of 20,000 tokens, instant, CPU", unit: "ms" },
    instantRatio: { label: "The longer over the shorter, instant", unit: "times", atMost: 12 },
    peak: { label: "Peak memory for 20,000 tokens", unit: "MiB" },
  },
  async measure({ stage }) {
    const both = async (paced) => [
      await streamAnswer(stage(), 2000, paced),
      await streamAnswer(stage(), 20_000, paced),
    ];
    const [short, long] = await both(true);
    const [instantShort, instantLong] = await both(false);
    return {
      shortCpu: short.cpu,
      cpu: long.cpu,
      ratio: long.cpu / short.cpu,
      instantShortCpu: instantShort.cpu,
      instantCpu: instantLong.cpu,
      instantRatio: instantLong.cpu / instantShort.cpu,
      peak: Math.max(long.peak, instantLong.peak),
    };
  },
} satisfies Scenario;
