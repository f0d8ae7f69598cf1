import type { InferResponseType } from "hono/client";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Report } from "../../simulations/report.ts";
import type { Scenario, Step } from "../../simulations/scenario.ts";
import { ApiError, api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { dateTime } from "../format.ts";
import { useAction, useLoad } from "../hooks.ts";
import { Button, Form, RequestButton } from "../parts/controls.tsx";
import { DialogForm } from "../parts/dialog-form.tsx";
import { ConfirmButton, Dialog } from "../parts/dialogs.tsx";
import { type Option, SelectField, TextField } from "../parts/fields.tsx";
import { Badge, Card, Failure, LoadFailure, Section } from "../parts/notices.tsx";
import { ReportView } from "../simulations/report.tsx";
import { Steps } from "../simulations/steps.tsx";
import type { Words } from "../words/en.ts";

type Offer = InferResponseType<typeof api.simulations.$get>;
type Subject = Pick<Scenario, "agent" | "channel" | "chat">;

const saved = api.simulations.scenarios[":name"];
const NAME = /^[\p{L}\p{N}][\p{L}\p{N} _.-]{0,63}$/u;
const NEW_STEP: Step = { text: "", role: "participant", mention: true };

export function Simulations(): VNode {
  const t = useWords();
  const { status } = useServer();
  const { data, error, reload } = useLoad(() => ask(api.simulations.$get()), [status.config.loadedAt]);
  if (error?.status === 404) return <p class="empty">{t.simulations.off}</p>;
  return (
    <>
      <p class="lead">{t.simulations.lead}</p>
      <LoadFailure error={error} />
      {data?.agents.length === 0 && <p class="empty">{t.simulations.noAgent}</p>}
      {data && data.agents.length > 0 && <Bench offer={data} reload={reload} />}
    </>
  );
}

function optionFor(t: Words, { agent, channel, chat }: Subject): Option {
  return channel
    ? [JSON.stringify({ channel, chat }), `${t.activity.channel} ${channel}${chat ? ` / ${chat}` : ""}`]
    : [JSON.stringify({ agent }), `${t.common.agent} ${agent}`];
}

/** As the server takes it, with no empty values. */
function finished(t: Words, { steps, ...rest }: Scenario): Scenario {
  const empty = steps.findIndex(({ text }) => !text.trim());
  if (empty >= 0) throw new ApiError(400, "", { [`steps.${empty}.text`]: t.form.needed });
  const tidy = (step: Step): Step => ({
    ...step,
    name: step.name?.trim() || undefined,
    expect: step.expect || undefined,
    expect_text: step.expect_text?.trim() || undefined,
  });
  return { ...rest, steps: steps.map(tidy) };
}

function Bench({
  offer: { agents, links, maxSteps, scenarios },
  reload,
}: {
  offer: Offer;
  reload(): Promise<void>;
}): VNode {
  const t = useWords();
  const words = t.simulations;
  const { announce } = useServer();
  const [scenario, setScenario] = useState<Scenario>({ chat_type: "private", steps: [NEW_STEP] });
  const [name, setName] = useState("");
  const [naming, setNaming] = useState(false);
  const [result, setResult] = useState<{ name?: string; report?: Report }>();
  const action = useAction();
  const running = useRef<AbortController>(null);
  const [editor, outcome] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  useEffect(() => () => running.current?.abort(), []);
  useEffect(() => outcome.current?.scrollIntoView({ block: "nearest" }), [result]);

  /** Hanging up is what stops a run, so a newer one takes the place of the last. */
  async function run(start: (options: { init: RequestInit }) => Promise<Report>, name?: string): Promise<void> {
    running.current?.abort();
    const own = new AbortController();
    running.current = own;
    setResult({ name });
    try {
      const report = await start({ init: { signal: own.signal } });
      setResult({ name, report });
      announce(scoreOf(t, report));
    } catch (error) {
      if (running.current === own) setResult(undefined);
      if (!own.signal.aborted) throw error;
    }
  }

  async function runDraft(): Promise<void> {
    const json = finished(t, scenario);
    await run((options) => ask(api.simulations.run.$post({ json }, options)));
  }

  async function edit(name: string): Promise<void> {
    setScenario(await ask(saved.$get({ param: { name } })));
    setName(name);
    action.clear();
    editor.current?.querySelector("select")?.focus();
  }

  async function save(): Promise<void> {
    if (!NAME.test(name.trim())) throw new ApiError(400, "", { name: words.badName });
    await ask(saved.$put({ param: { name: name.trim() }, json: finished(t, scenario) })).catch((error) => {
      // The fields at fault are behind the dialog.
      throw error instanceof ApiError ? new ApiError(error.status, error.message) : error;
    });
  }

  const { chat_type, steps } = scenario;
  const current = optionFor(t, { agent: agents[0], ...scenario });
  const subjects = new Map([...agents.map((agent) => ({ agent })), ...links].map((each) => optionFor(t, each))).set(
    ...current,
  );
  const errors = action.error?.fields ?? {};
  const kinds = { private: t.listing.privateChat, group: t.common.group };
  return (
    <>
      <div ref={editor}>
        <Card title={words.scenario}>
          <Form action={action} submit={runDraft}>
            <div class="columns">
              <SelectField
                label={words.subject}
                value={current[0]}
                options={[...subjects]}
                onValue={(subject) => setScenario({ ...JSON.parse(subject), chat_type, steps })}
              />
              <SelectField
                label={words.chatType}
                value={chat_type}
                options={Object.entries(kinds)}
                onValue={(kind) => setScenario({ ...scenario, chat_type: kind as Scenario["chat_type"] })}
              />
            </div>
            <Steps scenario={scenario} errors={errors} onSteps={(steps) => setScenario({ ...scenario, steps })} />
            <Failure error={Object.keys(errors).some((key) => key.startsWith("steps.")) ? undefined : action.error} />
            <div class="row">
              <Button submit kind="primary" busy={action.busy}>
                {words.run}
              </Button>
              <Button
                disabled={steps.length >= maxSteps}
                onClick={() => setScenario({ ...scenario, steps: [...steps, NEW_STEP] })}
              >
                {words.addStep}
              </Button>
              <Button onClick={() => action.run(async () => setNaming(Boolean(finished(t, scenario))))}>
                {words.saveAs}
              </Button>
            </div>
          </Form>
        </Card>
      </div>
      {naming && (
        <Dialog title={words.saveAs} onClose={() => setNaming(false)}>
          <DialogForm
            verb={t.common.save}
            done={t.form.saved}
            submit={save}
            close={() => setNaming(false)}
            onChange={reload}
          >
            {(errors) => (
              <TextField
                label={t.form.name}
                help={scenarios.some((each) => each.name === name.trim()) ? words.replaces : undefined}
                required
                value={name}
                error={errors.name}
                onValue={setName}
              />
            )}
          </DialogForm>
        </Dialog>
      )}
      {result && (
        <div ref={outcome}>
          <Outcome {...result} stop={() => running.current?.abort()} />
        </div>
      )}
      <Section title={words.saved}>
        {scenarios.length === 0 && <p class="empty">{words.noneSaved}</p>}
        <ul class="list">
          {scenarios.map(({ name, chatType, steps, savedAt }) => (
            <li key={name} class="row">
              <div class="grow">
                <strong>{name}</strong>
                <p class="help">{[kinds[chatType], words.steps(steps), dateTime(t, savedAt)].join(" · ")}</p>
              </div>
              <div class="row">
                <RequestButton
                  label={words.runIt(name)}
                  work={() => run((options) => ask(saved.run.$post({ param: { name } }, options)), name)}
                >
                  {words.run}
                </RequestButton>
                <RequestButton label={t.form.editIt(name)} work={() => edit(name)}>
                  {t.common.edit}
                </RequestButton>
                <ConfirmButton
                  kind="quiet"
                  title={t.form.removeIt(name)}
                  text={t.common.remove}
                  work={() => ask(saved.$delete({ param: { name } })).then(reload)}
                >
                  <p>{words.removeWarning}</p>
                </ConfirmButton>
              </div>
            </li>
          ))}
        </ul>
      </Section>
    </>
  );
}

function scoreOf(t: Words, { steps }: Report): string {
  return t.simulations.score(steps.filter(({ passed }) => passed).length, steps.length);
}

function Outcome({ name, report, stop }: { name?: string; report?: Report; stop(): void }): VNode {
  const t = useWords();
  const title = name ? `${t.simulations.report} · ${name}` : t.simulations.report;
  const aside = report ? (
    <Badge tone={report.passed ? "good" : "bad"}>{scoreOf(t, report)}</Badge>
  ) : (
    <Button onClick={stop}>{t.chat.stop}</Button>
  );
  return (
    <Section title={title} aside={aside}>
      {report ? <ReportView report={report} /> : <p class="empty">{t.simulations.running}</p>}
    </Section>
  );
}
