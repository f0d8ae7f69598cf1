import { join } from "node:path";
import { definitionOf } from "../config/tables.ts";
import type { Gateway } from "../gateway.ts";
import { SECOND } from "../runtime/clock.ts";
import { OperatorError } from "../runtime/errors.ts";
import { type Fingerprint, fingerprintsUnder, randomKey } from "../runtime/fingerprints.ts";
import { deadlineIn } from "../runtime/signals.ts";
import { Cast, displayName, NATIVE } from "./cast.ts";
import { combine, judge, type Report, type StepReport, summarise, tallyOf, type Verdict } from "./report.ts";
import { openSandbox, type Sandbox, type Workshop } from "./sandbox.ts";
import { findScenario, type Listed, listScenarios, removeScenario, saveScenario } from "./saved.ts";
import type { Scenario, Step } from "./scenario.ts";
import { type Subject, sandboxConfig, subjectOf } from "./setting.ts";

// The slash keeps it out of the operator's own list of secrets.
const KEY_NAME = "@simulation/fingerprints";

interface Answer {
  outcome: Verdict;
  reason?: string;
  replies: { text: string }[];
}

/** Tries messages as made-up people, and keeps the scenarios. */
export class Simulations {
  #running = 0;

  constructor(
    private readonly host: Gateway,
    private readonly workshop: Workshop,
  ) {}

  list(): Listed[] {
    return listScenarios(this.host.store);
  }

  find(name: string): Scenario | undefined {
    return findScenario(this.host.store, name);
  }

  async save(name: string, scenario: Scenario): Promise<void> {
    this.#check(scenario);
    await saveScenario(this.host, name, scenario);
  }

  /** Whether there was one. */
  remove(name: string): Promise<boolean> {
    return removeScenario(this.host.store, name);
  }

  /** Once `signal` ends, so does the running turn, and the remaining steps are skipped. */
  async run(scenario: Scenario, signal: AbortSignal): Promise<Report> {
    const subject = this.#check(scenario);
    const { max_running } = this.host.config().simulations;
    if (this.#running >= max_running)
      throw new OperatorError(
        `As many are running as simulations.max_running allows (${max_running}). Try again soon.`,
      );
    this.#running++;
    try {
      return await this.#perform(scenario, subject, signal);
    } finally {
      this.#running--;
    }
  }

  #check(scenario: Scenario): Subject {
    // Unlike the config in force, this has the channels even where none is connected.
    const config = this.host.liveConfig.current;
    const { max_steps } = config.simulations;
    if (scenario.steps.length > max_steps)
      throw new OperatorError(`The scenario has more steps than simulations.max_steps allows (${max_steps}).`);
    return subjectOf(config, scenario);
  }

  async #perform(scenario: Scenario, subject: Subject, signal: AbortSignal): Promise<Report> {
    const { current, definitions } = this.host.liveConfig;
    const definition = definitionOf(NATIVE, definitions);
    if (!definition) throw new Error("this build has no native adapter");
    // The key is kept, so that one run's fingerprints can be compared with another's.
    const fingerprint = fingerprintsUnder(await this.host.secrets.keep(KEY_NAME, randomKey));
    const cast = new Cast(scenario);
    const folder = join(current.server.data_dir, `simulation-${crypto.randomUUID()}.tmp`);
    const config = sandboxConfig(current, subject, { definition, secret: cast.secret, chats: cast.chats, folder });
    await using sandbox = await openSandbox(this.host, this.workshop, config);

    const { clock, store } = sandbox.gateway;
    const steps: StepReport[] = [];
    for (const step of scenario.steps) {
      const [before, startedAt] = [tallyOf(store), clock.now()];
      // A turn that is still running would be taken for the next step's.
      const skipped = signal.aborted || steps.some(({ verdict }) => verdict === "timed-out");
      const answer: Answer = skipped
        ? { outcome: "skipped", replies: [] }
        : await this.#send(sandbox, cast.request(step, startedAt), signal);
      steps.push(describe(step, answer, combine(tallyOf(store), before, -1), clock.now() - startedAt, fingerprint));
    }
    const failures = "SELECT DISTINCT detail FROM turns WHERE outcome = 'failed' AND detail IS NOT NULL";
    for (const { detail } of store.all<{ detail: string }>(failures))
      this.host.log.warn(`a simulated turn failed: ${detail}`);

    const fingerprints = {
      scenario: fingerprint("scenario", scenario),
      settings: fingerprint("settings", [subject.agent, subject.link]),
    };
    return { ...summarise(steps), chatType: scenario.chat_type, fingerprints, steps };
  }

  async #send({ gateway, post }: Sandbox, request: Request, signal: AbortSignal): Promise<Answer> {
    const deadline = deadlineIn(gateway.clock, gateway.config().simulations.step_seconds * SECOND, signal);
    const response = await post(request, deadline.signal).finally(deadline.cancel);
    // The message was stored, and nobody waited for its end.
    if (response.status === 202) return { outcome: deadline.passed() ? "timed-out" : "stopped", replies: [] };
    if (!response.ok) throw new Error(`the webhook refused a simulated message with HTTP ${response.status}`);
    return (await response.json()) as Answer;
  }
}

function describe(
  step: Step,
  { outcome, reason, replies }: Answer,
  tally: ReturnType<typeof tallyOf>,
  ms: number,
  fingerprint: Fingerprint,
): StepReport {
  const text = replies.map(({ text }) => text).join("\n");
  return {
    role: step.role,
    verdict: outcome,
    reason,
    ...judge(step, outcome, text),
    ms,
    counts: { replies: replies.length, characters: [...text].length, ...tally },
    fingerprints: {
      sender: fingerprint("sender", displayName(step)),
      message: fingerprint("text", step.text),
      answer: replies.length > 0 ? fingerprint("text", text) : undefined,
    },
  };
}
