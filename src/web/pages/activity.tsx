import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { useLoad } from "../hooks.ts";
import { gather } from "../paging.ts";
import { Button, CheckField, type Option, SelectField, TextField } from "../parts/controls.tsx";
import { Failure } from "../parts/notices.tsx";
import { TraceRow } from "../parts/trace.tsx";
import { hrefOf, type Route } from "../route.ts";

const POLL_MS = 2000;
const TYPING_MS = 300;

type Filter = Partial<Record<"channel" | "chat" | "troubled", string>>;

export function Activity({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { status } = useServer();
  const [channel, chat, troubled] = ["channel", "chat", "troubled"].map((key) => query.get(key) || undefined);
  const filter = { channel, chat, troubled };
  const change = (changed: Filter): void => location.replace(hrefOf("activity", { ...filter, ...changed }));

  const [typed, setTyped] = useState<string>();
  useEffect(() => setTyped((text) => (text?.trim() === (chat ?? "") ? text : undefined)), [chat]);
  useEffect(() => {
    const timer = typed === undefined ? undefined : setTimeout(() => change({ chat: typed.trim() }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, channel, troubled]);

  const channels: Option[] = [
    ["", t.activity.allChannels],
    ...status.channels.map(({ name }): Option => [name, name]),
    ...Object.entries(t.builtIn),
  ];
  return (
    <>
      <search class="filters">
        <SelectField
          label={t.activity.channel}
          value={channel ?? ""}
          options={channels}
          onValue={(name) => change({ channel: name })}
        />
        <TextField label={t.activity.chat} value={typed ?? chat ?? ""} onValue={setTyped} />
        <CheckField
          label={t.activity.troubled}
          checked={troubled === "true"}
          onValue={(checked) => change({ troubled: checked ? "true" : undefined })}
        />
      </search>
      <Entries key={JSON.stringify(filter)} filter={filter} />
    </>
  );
}

/** One page at a time, so that every entry on show is live, old ones too. */
function Entries({ filter }: { filter: Filter }): VNode {
  const t = useWords();
  const [cursors, setCursors] = useState<string[]>([]);
  const cursor = cursors.at(-1);
  const { data, error, reload } = useLoad(
    async () => ({
      cursor,
      ...(await gather((from) => ask(api.activity.$get({ query: { ...filter, cursor: from } })), cursor)),
    }),
    [cursor],
    () => POLL_MS,
  );
  const older = data?.cursor === cursor ? data?.older : undefined;
  const turnTo = (next: string[]): void => {
    setCursors(next);
    document.querySelector("h1")?.focus();
  };
  const nothing = Object.values(filter).some(Boolean) ? t.activity.noMatch : t.activity.none;
  return (
    <>
      <Failure error={error?.status ? error : undefined} />
      {data?.entries.length === 0 && <p class="empty">{data.older ? t.activity.noneYet : nothing}</p>}
      <ul class="list" aria-label={t.activity.messages}>
        {data?.entries.map((entry) => (
          <TraceRow key={entry.key} entry={entry} onChange={reload} />
        ))}
      </ul>
      <div class="row">
        {cursor && <Button onClick={() => turnTo(cursors.slice(0, -1))}>{t.activity.newer}</Button>}
        {older && <Button onClick={() => turnTo([...cursors, older])}>{t.activity.older}</Button>}
      </div>
    </>
  );
}
