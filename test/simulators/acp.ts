// Starts acp-agent.ts as an external agent, and reads what it has noted.
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** `profile` is opencode, qwen, dsh (its current `acp` profile) or dsh-bridge (the earlier one). */
export function acpSimulator(profile = "opencode") {
  const home = mkdtempSync(join(tmpdir(), "acp-simulator-"));
  const journal = join(home, "journal");
  const notes = (kind) =>
    (existsSync(journal) ? readFileSync(journal, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter((note) => kind in note)
      .map((note) => note[kind]);
  const received = (method) =>
    notes("received").flatMap((message) => (message.method === method ? message.params : []));
  return {
    command: [process.execPath, "--no-env-file", join(import.meta.dir, "acp-agent.ts"), profile, home],
    /** `{ pid, cwd, env }` of each process so far. */
    starts: () => notes("started"),
    /** The pids of the background commands that it has left running. */
    children: () => notes("child"),
    /** What the client did that the protocol forbids. */
    violations: () => notes("violation"),
    /** The outcome of each request for permission. */
    outcomes: () => notes("outcome"),
    methods: () => notes("received").map(({ method }) => method),
    /** The parameters of each call of a method. */
    received,
    /** The text of each prompt. */
    prompts: () => received("session/prompt").map(({ prompt }) => prompt[0].text),
    /** From now on, by method: "hang", "exit" or an error's code. */
    fail: (faults) => writeFileSync(join(home, "faults"), JSON.stringify(faults)),
    [Symbol.dispose]: () => rmSync(home, { recursive: true, force: true }),
  };
}
