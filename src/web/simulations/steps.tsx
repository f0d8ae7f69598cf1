import type { VNode } from "preact";
import type { Scenario, Step } from "../../simulations/scenario.ts";
import { useWords } from "../context.ts";
import { Button } from "../parts/controls.tsx";
import type { Errors } from "../parts/dialog-form.tsx";
import { CheckField, type Option, SelectField, TextField } from "../parts/fields.tsx";
import { Icon } from "../parts/icons.tsx";

const VERDICTS = ["replied", "silent", "blocked", "stopped", "failed", "refused"] as const satisfies Step["expect"][];

interface Props {
  scenario: Scenario;
  errors: Errors;
  onSteps(steps: Step[]): void;
}

export function Steps({ scenario: { steps, chat_type }, errors, onSteps }: Props): VNode {
  const t = useWords();
  const words = t.simulations;
  const verdicts = VERDICTS.map((verdict): Option => [verdict, t.verdicts[verdict]]);
  return (
    <ol class="stack">
      {steps.map((step, index) => {
        const set = (values: Partial<Step>): void => onSteps(steps.with(index, { ...step, ...values }));
        const bind = (key: Exclude<keyof Step, "mention">) => ({
          value: step[key] ?? "",
          error: errors[`steps.${index}.${key}`],
          onValue: (value: string) => set({ [key]: value }),
        });
        const title = words.step(index + 1);
        return (
          <li key={index}>
            <fieldset class="step">
              <legend>{title}</legend>
              <div class="stack">
                <TextField kind="lines" label={t.chat.message} required {...bind("text")} />
                <div class="columns">
                  <SelectField
                    label={words.role}
                    help={words.roleHelp}
                    options={Object.entries(words.roles)}
                    {...bind("role")}
                  />
                  <TextField label={t.form.name} help={words.senderHelp} {...bind("name")} />
                </div>
                {chat_type === "group" && (
                  <CheckField label={words.mention} checked={step.mention} onValue={(mention) => set({ mention })} />
                )}
                <details class="fold">
                  <summary>
                    {[words.expectations, step.expect && t.verdicts[step.expect], step.expect_text]
                      .filter(Boolean)
                      .join(" · ")}
                  </summary>
                  <div class="columns">
                    <SelectField
                      label={words.expect}
                      options={[["", words.anyVerdict], ...verdicts]}
                      {...bind("expect")}
                    />
                    <TextField label={words.expectText} {...bind("expect_text")} />
                  </div>
                </details>
              </div>
              {steps.length > 1 && (
                <Button kind="quiet" label={t.form.removeIt(title)} onClick={() => onSteps(steps.toSpliced(index, 1))}>
                  <Icon name="cross" />
                </Button>
              )}
            </fieldset>
          </li>
        );
      })}
    </ol>
  );
}
