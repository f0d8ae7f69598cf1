import type { VNode } from "preact";
import type { Entry } from "../../config/entries.ts";
import type { Editable, Field } from "../../config/forms.ts";
import { useServer, useWords } from "../context.ts";
import { wordFor } from "../format.ts";
import { Button } from "../parts/controls.tsx";
import { CheckField, type Option, SelectField, TextField } from "../parts/fields.tsx";
import { Badge } from "../parts/notices.tsx";
import { type Draft, describe, textOf, untouched } from "./draft.ts";

interface Props {
  group: Editable;
  field: Field;
  entry?: Entry;
  /** The table's agent is an external one. */
  external?: boolean;
  typed?: Draft[string];
  error?: string;
  onValue(text: Draft[string]): void;
}

/** The control for any one setting. */
export function Setting({ group, field, entry, external, typed, error, onValue }: Props): VNode {
  const t = useWords();
  const { status } = useServer();
  const { key, kind, required, refers, choices = [] } = field;
  const { label, help } = describe(t, group, field);
  const value = typed ?? textOf(field, entry);
  // Causes and cures name settings as the file does.
  const aside = <code>{key}</code>;
  // The server's cure for a missing value is a line to add to the file.
  const isMissing = error && required && kind !== "secret" && value === "";
  const shared = { label, help, error: isMissing ? t.form.needed : error, required, aside, value, onValue };

  if (field.fixed) {
    const text = key === "command" ? value.replaceAll("\n", " ") : value;
    return (
      <TextField
        {...shared}
        kind="lines"
        readOnly
        value={text}
        help={`${help} ${t.form.fixed}`}
        placeholder={t.form.notSet}
      />
    );
  }
  if (key === "preset" && !entry?.values.command) {
    const programs = choices.filter((name) => name !== "none").map((name): Option => [name, wordFor(t.choices, name)]);
    return (
      <SelectField {...shared} value={value === "none" ? "" : value} options={[["", t.form.usesModel], ...programs]} />
    );
  }
  if (kind === "secret") {
    const { set = false, changeable = true } = entry?.secrets[key] ?? {};
    const removing = typed === null;
    const state = (
      <>
        {entry && (
          <Badge tone={set && !removing ? "good" : "calm"}>{set && !removing ? t.form.set : t.form.notSet}</Badge>
        )}
        {set && changeable && !required && (
          <Button kind="quiet" onClick={() => onValue(removing ? "" : null)}>
            {removing ? t.form.keepSecret : t.form.clearSecret}
          </Button>
        )}
        {aside}
      </>
    );
    return (
      <TextField
        {...shared}
        kind="secret"
        aside={state}
        disabled={!changeable}
        help={changeable ? help : t.form.fixedSecret}
        placeholder={set && changeable && !removing ? t.form.replaceSecret : undefined}
      />
    );
  }
  if (field.narrows) {
    const isOpen = (typed === undefined ? untouched(field, entry) : typed) === null;
    return (
      <>
        <SelectField
          label={t.form.whoMaySpeak}
          value={isOpen ? "everyone" : "listed"}
          options={[
            ["everyone", external ? t.form.adminsOnly : t.form.everyone],
            ["listed", t.form.onlyThese],
          ]}
          help={external ? t.form.externalHelp : isOpen ? t.form.everyoneHelp : undefined}
          onValue={(choice) => onValue(choice === "everyone" ? null : textOf(field, entry))}
        />
        {!isOpen && <TextField {...shared} kind="lines" help={t.form.onlyTheseHelp} placeholder={t.form.oneALine} />}
      </>
    );
  }
  if (kind === "list") return <TextField {...shared} kind="lines" placeholder={t.form.oneALine} />;
  if (kind === "boolean" && field.default !== undefined)
    return <CheckField {...shared} checked={value === "true"} onValue={(checked) => onValue(String(checked))} />;
  if (kind === "boolean" || kind === "choice" || refers) {
    const names = refers === "agents" ? status.agents : refers && status[refers].map(({ name }) => name);
    const offered = (names ?? (kind === "boolean" ? ["true", "false"] : choices)).map(
      (name): Option => [name, refers ? name : wordFor(t.choices, name)],
    );
    const unset: Option[] = field.default === undefined ? [["", refers ? t.form.notSet : t.form.automatic]] : [];
    return <SelectField {...shared} options={[...unset, ...offered]} />;
  }
  return <TextField {...shared} kind={key === "prompt" ? "lines" : kind} placeholder={String(field.default ?? "")} />;
}
