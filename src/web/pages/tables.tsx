import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { ModelStatus } from "../../agents/models/models.ts";
import type { Entry } from "../../config/entries.ts";
import type { Diagnosis } from "../../reports/doctor.ts";
import { useServer, useWords } from "../context.ts";
import { amount, wordFor } from "../format.ts";
import { RequestButton } from "../parts/controls.tsx";
import { CauseAndCure, Findings, HealthBadge, relayHealth, runTest } from "../parts/health.tsx";
import { Badge, Card, ConfigNotice, type Fact, Facts, Notice } from "../parts/notices.tsx";
import { hrefOf } from "../route.ts";
import { describe, forKindOfAgent, listOf } from "../settings/draft.ts";
import { EditButton, RemoveButton } from "../settings/editor.tsx";

type Group = "models" | "agents" | "links" | "relays";

function Table({ group, children }: { group: Group; children: VNode[] }): VNode {
  const words = useWords().tables[group];
  const { config } = useServer();
  return (
    <>
      <div class="row spread">
        <p class="lead">{words.lead}</p>
        <EditButton kind="primary" title={words.add} group={group}>
          {words.add}
        </EditButton>
      </div>
      <ConfigNotice />
      {config && children.length === 0 && <p class="empty">{words.none}</p>}
      {children.length > 0 && <div class="cards">{children}</div>}
    </>
  );
}

interface EntryCardProps {
  group: Group;
  title: string;
  /** Absent for the agent that exists without being written down. */
  entry?: Entry;
  /** The settings to show. */
  keys: string[];
  aside?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

function EntryCard({ group, title, entry, keys, aside, actions, children }: EntryCardProps): VNode {
  const t = useWords();
  const { forms, status } = useServer();
  const fields = forKindOfAgent(forms.fields[group], entry, {}).fields.filter(({ key }) => keys.includes(key));
  const unlisted = status.externalAgents.includes(String(entry?.values.agent)) ? t.form.adminsOnly : t.form.everyone;
  const facts = fields.map((field): Fact => {
    const { label } = describe(t, group, field);
    const value = entry?.values[field.key] ?? field.default;
    const text = listOf(value).join(field.key === "command" ? " " : ", ");
    if (field.narrows) return [label, value === undefined ? unlisted : text || t.form.adminsOnly];
    return [label, field.kind === "choice" ? wordFor(t.choices, text) : text];
  });
  return (
    <Card title={title} aside={aside}>
      <Facts facts={facts} />
      {children}
      <div class="row actions">
        <EditButton title={t.form.editIt(title)} group={group} entry={entry} name={title} implicit={!entry}>
          {t.common.edit}
        </EditButton>
        {actions}
        {entry && <RemoveButton group={group} entry={entry} title={title} />}
      </div>
    </Card>
  );
}

export function ModelLoad({ running, slots, waiting, lastFault }: ModelStatus): VNode {
  const t = useWords();
  if (running + waiting > 0)
    return <Badge tone={waiting > 0 ? "warn" : "good"}>{t.tables.models.load(running, slots, waiting)}</Badge>;
  return <Badge tone={lastFault ? "bad" : "calm"}>{lastFault ? t.findings.fail : t.tables.models.idle}</Badge>;
}

function ModelCard({ entry }: { entry: Entry }): VNode {
  const t = useWords();
  const { status, refresh } = useServer();
  const [findings, setFindings] = useState<Diagnosis[]>();
  const { name } = entry;
  const model = status.models.find((each) => each.name === name);
  const test = (
    <RequestButton label={t.form.testIt(name)} work={() => runTest("models", name).then(setFindings).then(refresh)}>
      {t.common.test}
    </RequestButton>
  );
  return (
    <EntryCard
      group="models"
      title={name}
      entry={entry}
      keys={["base_url", "model", "fallback"]}
      aside={model && <ModelLoad {...model} />}
      actions={test}
    >
      {model?.contextTokens && <p class="help">{t.tables.models.context(amount(t, model.contextTokens))}</p>}
      {model?.lastFault && !findings && <Notice tone="bad">{model.lastFault}</Notice>}
      <Findings findings={findings} />
    </EntryCard>
  );
}

export function Models(): VNode {
  const entries = useServer().config?.entries.models ?? [];
  return (
    <Table group="models">
      {entries.map((entry) => (
        <ModelCard key={entry.name} entry={entry} />
      ))}
    </Table>
  );
}

export function Agents(): VNode {
  const t = useWords();
  const { status, config } = useServer();
  const entries = config?.entries.agents ?? [];
  const names = new Set([...entries.map(({ name }) => name), ...(config ? status.agents : [])]);
  return (
    <Table group="agents">
      {[...names].map((name) => (
        <EntryCard
          key={name}
          group="agents"
          title={name}
          entry={entries.find((entry) => entry.name === name)}
          keys={["preset", "command", "model", "prompt", "tools", "knowledge"]}
          aside={<a href={hrefOf("chat", { agent: name })}>{t.tables.agents.chat}</a>}
        />
      ))}
    </Table>
  );
}

export function Links(): VNode {
  const entries = useServer().config?.entries.links ?? [];
  return (
    <Table group="links">
      {entries.map((entry) => {
        const title = `${entry.values.channel} / ${entry.values.chat}`;
        const keys = ["agent", "respond", "history", "allow_users", "hours"];
        // By position, so that a card and its focus outlast a change of chat.
        return <EntryCard key={entry.name} group="links" title={title} entry={entry} keys={keys} />;
      })}
    </Table>
  );
}

export function Relays(): VNode {
  const t = useWords();
  const { status, config } = useServer();
  return (
    <Table group="relays">
      {(config?.entries.relays ?? []).map((entry) => {
        const relay = status.relays?.find(({ name }) => name === entry.name);
        const health = relay && relayHealth(relay);
        return (
          <EntryCard
            key={entry.name}
            group="relays"
            title={entry.name}
            entry={entry}
            keys={["url"]}
            aside={health && <HealthBadge {...health} />}
          >
            {relay?.account && <Facts facts={[[t.tables.relays.account, relay.account]]} />}
            {health && <CauseAndCure {...health} />}
          </EntryCard>
        );
      })}
    </Table>
  );
}
