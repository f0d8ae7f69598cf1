import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Entry } from "../../config/entries.ts";
import { ApiError, api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { relative } from "../format.ts";
import { useAction, useLoad } from "../hooks.ts";
import { Button, Form } from "../parts/controls.tsx";
import { TextField } from "../parts/fields.tsx";
import { Icon } from "../parts/icons.tsx";
import { Card, ConfigNotice, explain, LoadFailure, Section } from "../parts/notices.tsx";
import { conflictOf, describe, errorFor, listOf } from "../settings/draft.ts";
import { AllowButton, BlockButton, changeList } from "../settings/lists.tsx";

const POLL_MS = 3000;

export function Access(): VNode {
  const t = useWords();
  const { status, config } = useServer();
  const { data, error, reload } = useLoad(
    () => ask(api.channels.refused.$get()),
    [],
    () => POLL_MS,
  );
  return (
    <>
      <p class="lead">{t.access.lead}</p>
      <ConfigNotice />
      <Section title={t.access.refused}>
        <LoadFailure error={error} />
        {data?.refused.length === 0 && <p class="empty">{t.access.nobodyRefused}</p>}
        <ul class="list">
          {data?.refused.map(({ channel, list, id, senderName, count, lastAt }) => (
            <li key={JSON.stringify([channel, list, id])} class="row spread">
              <div class="grow">
                <p>
                  <strong>
                    <bdi>{list === "allow_groups" ? t.common.group : (senderName ?? t.common.person)}</bdi>
                  </strong>{" "}
                  <code>{id}</code>
                </p>
                <p class="help">
                  {channel} · {t.access.tries(count)} · {relative(t, Math.min(0, lastAt - status.now))}
                  {list === "allow_groups" && senderName && ` · ${t.access.lastFrom(senderName)}`}
                </p>
              </div>
              <BlockButton
                channel={channel}
                list={list === "allow_groups" ? "block_groups" : "block_users"}
                id={id}
                onDone={reload}
              />
              <AllowButton list={{ group: "channels", name: channel, key: list }} id={id} onDone={reload} />
            </li>
          ))}
        </ul>
      </Section>
      {config?.entries.channels.map((entry) => (
        <Card key={entry.name} title={entry.name}>
          <div class="columns">
            {["admins", "allow_users", "allow_groups", "block_users", "block_groups"].map((key) => (
              <IdList key={key} entry={entry} setting={key} />
            ))}
          </div>
        </Card>
      ))}
    </>
  );
}

function IdList({ entry, setting: key }: { entry: Entry; setting: string }): VNode {
  const t = useWords();
  const { locked, refresh, announce } = useServer();
  const [typed, setTyped] = useState("");
  const action = useAction();
  const { label } = describe(t, "channels", { key });
  const ids = listOf(entry.values[key]);
  const blocks = key.startsWith("block_");
  const change = async (edit: (ids: string[]) => string[]): Promise<void> => {
    await changeList({ group: "channels", name: entry.name, key }, edit);
    await refresh();
    announce(t.form.saved);
  };
  const add = async (): Promise<void> => {
    const conflict = conflictOf(entry, key, typed.trim());
    if (conflict) throw new ApiError(400, t.access[conflict]);
    if (typed.trim()) await change((listed) => [...listed, typed.trim()]);
    setTyped("");
  };
  return (
    <Form action={action} submit={add}>
      <div class="adder">
        <TextField
          label={label}
          value={typed}
          onValue={setTyped}
          placeholder={t.access.addId}
          disabled={locked}
          error={action.error && (errorFor(key, action.error.fields) ?? explain(t, action.error))}
        />
        <Button submit label={t.access.addTo(label)} busy={action.busy} disabled={locked}>
          {t.common.add}
        </Button>
      </div>
      <ul class="chips" aria-label={t.access.listOf(label)}>
        {ids.length === 0 && <li class="help">{t.access.nobody}</li>}
        {ids.map((id) => (
          <li key={id} class="chip">
            {id === "*" ? t.access.everyone : id}
            <Button
              kind="quiet"
              label={blocks ? `${t.access.unblock} ${id}` : t.form.removeIt(id)}
              disabled={locked}
              onClick={() => action.run(() => change((listed) => listed.filter((other) => other !== id)))}
            >
              <Icon name="cross" />
            </Button>
          </li>
        ))}
      </ul>
    </Form>
  );
}
