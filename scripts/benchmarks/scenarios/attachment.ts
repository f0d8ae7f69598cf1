import { statSync } from "node:fs";
import { ownMemoryMiB } from "../../support/processes.ts";
import { repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const BYTES = 100 * 2 ** 20;
const LINE = "The bees have come through the winter, and the hives are heavy.\n";

export default {
  position: 105,
  turnpikeOnly: true,
  rows: {
    added: { label: "A 100 MiB text attachment, memory added to the main process", unit: "MiB", atMost: 30 },
    cpu: { label: "CPU for that turn", unit: "ms" },
  },
  async measure({ stage: newStage, brief }) {
    const content = Buffer.alloc(BYTES, LINE);
    const rounds = await repeat(brief ? 1 : 3, async () => {
      // By default, reading would stop after a fifth of the file.
      await using stage = newStage({ settings: { media: { max_text_bytes: BYTES } } });
      await stage.open();
      await stage.ask(0);
      // The simulator is told no size, so that it serves past Telegram's 20 MB as a self-hosted API server does.
      const document = { ...stage.telegram.file(content, 0), file_size: BYTES, file_name: "bees.txt" };
      const { pid } = stage.running;
      const [resident, cpu] = [ownMemoryMiB(pid, "VmRSS"), stage.cpuMs()];
      await stage.ask(1, { document });
      const cost = { added: ownMemoryMiB(pid, "VmHWM") - resident, cpu: stage.cpuMs() - cpu };
      const stored = new Bun.Glob("data/media/**").scanSync({ cwd: stage.folder, absolute: true });
      if (![...stored].some((path) => statSync(path).size === BYTES)) throw new Error("the file was not stored whole");
      const asked = stage.model.requests.at(-1).body.messages.at(-1).content;
      if (!asked.includes(LINE.trim())) throw new Error(`the file was not read: ${asked}`);
      return cost;
    });
    const worst = (figure) => Math.max(...rounds.map((round) => round[figure]));
    return { added: worst("added"), cpu: worst("cpu") };
  },
} satisfies Scenario;
