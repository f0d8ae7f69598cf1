import type { VNode } from "preact";
import type { ReminderView } from "../../http/api/reminders.ts";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { relative, zoned } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { ConfirmButton } from "../parts/dialogs.tsx";
import { ChannelFilter, ChoiceFilter, FilterChip, filterIn } from "../parts/filters.tsx";
import { AccountLink, Discreet, Listing, placeOf } from "../parts/listing.tsx";
import { Card, Facts, LoadFailure, Section } from "../parts/notices.tsx";
import type { Route } from "../route.ts";

const POLL_MS = 5000;
const oneReminder = api.reminders[":id"];

export function Reminders({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { filter, bind } = filterIn("reminders", query, ["channel", "task", "person"]);
  const kinds = { false: t.reminders.kinds.text, true: t.reminders.kinds.task };
  return (
    <>
      <p class="lead">{t.reminders.lead}</p>
      <search class="filters">
        <ChannelFilter {...bind("channel")} />
        <ChoiceFilter label={t.reminders.kind} choices={kinds} {...bind("task")} />
        <FilterChip name={t.listing.onePerson} {...bind("person")} />
      </search>
      <Listing
        label={t.pages.reminders}
        filter={filter}
        none={t.reminders.none}
        fetchPage={(cursor) => ask(api.reminders.$get({ query: { ...filter, cursor } }))}
      >
        {(reminder, reload) => <Reminder key={reminder.id} reminder={reminder} onChange={reload} />}
      </Listing>
      <Schedules />
    </>
  );
}

function Reminder({ reminder, onChange }: { reminder: ReminderView; onChange(): Promise<void> }): VNode {
  const t = useWords();
  const { status, announce } = useServer();
  const { id, code, channel, chat, kind, title, timezone, dueAt, task, repeats } = reminder;
  const param = { id: String(id) };
  const name = t.reminders.one(code);
  const cancel = async (): Promise<void> => {
    await ask(oneReminder.$delete({ param }));
    announce(t.reminders.cancelled);
    await onChange();
  };
  return (
    <li class="stack tight" aria-label={name}>
      <p class="row">
        <strong>{zoned(t, dueAt, timezone)}</strong>
        <span class="help">{relative(t, dueAt - status.now)}</span>
        {task && <span class="tag">{t.reminders.kinds.task}</span>}
        {repeats && <span class="help">{t.reminders.repeats(repeats)}</span>}
      </p>
      <Discreet name={name} given={reminder.text} fetch={async () => (await ask(oneReminder.$get({ param }))).text}>
        {(text) => text}
      </Discreet>
      <div class="row spread">
        <p class="help grow">
          <code>{code}</code> · <AccountLink who={reminder.creator} /> ·{" "}
          <bdi>{kind === "group" ? placeOf(t, channel, title ?? chat) : t.listing.privateChat}</bdi>
        </p>
        <ConfirmButton kind="quiet" title={t.reminders.cancelIt(code)} text={t.reminders.cancel} work={cancel}>
          <p>{t.reminders.cancelWarning}</p>
        </ConfirmButton>
      </div>
    </li>
  );
}

function Schedules(): VNode {
  const t = useWords();
  const { data, error } = useLoad(
    () => ask(api.reminders.schedules.$get()),
    [],
    () => POLL_MS,
  );
  const words = t.reminders;
  return (
    <Section title={words.schedules} aside={<p class="help">{words.schedulesLead}</p>}>
      <LoadFailure error={error} />
      {data?.schedules.length === 0 && <p class="empty">{words.noSchedules}</p>}
      <div class="cards">
        {data?.schedules.map(({ name, channel, user, group, thread, when, timezone, text, prompt, dueAt, firedAt }) => (
          <Card key={name} title={name} aside={<span class="tag">{prompt ? words.kinds.task : words.kinds.text}</span>}>
            <p class="words">{text ?? prompt}</p>
            <Facts
              facts={[
                [words.when, when],
                [words.to, group ? placeOf(t, channel, group) : `${channel}:${user}`],
                [t.trace.thread, thread],
                [words.runsAs, group && user],
                [words.nextRun, dueAt ? zoned(t, dueAt, timezone) : words.over],
                [words.lastRun, firedAt && zoned(t, firedAt, timezone)],
              ]}
            />
          </Card>
        ))}
      </div>
    </Section>
  );
}
