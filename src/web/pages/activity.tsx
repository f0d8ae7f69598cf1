import type { VNode } from "preact";
import { api, ask } from "../api.ts";
import { useWords } from "../context.ts";
import { CheckField } from "../parts/fields.tsx";
import { ChannelFilter, filterIn, SearchField } from "../parts/filters.tsx";
import { Listing } from "../parts/listing.tsx";
import { TraceRow } from "../parts/trace.tsx";
import type { Route } from "../route.ts";

const POLL_MS = 2000;

export function Activity({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { filter, bind } = filterIn("activity", query, ["channel", "chat", "troubled"]);
  return (
    <>
      <search class="filters">
        <ChannelFilter {...bind("channel")} />
        <SearchField label={t.activity.chat} {...bind("chat")} />
        <CheckField
          label={t.activity.troubled}
          checked={filter.troubled === "true"}
          onValue={(checked) => bind("troubled").onValue(checked ? "true" : "")}
        />
      </search>
      <Listing
        label={t.activity.messages}
        filter={filter}
        none={t.activity.none}
        words={{ ...t.activity, previous: t.activity.newer, next: t.activity.older }}
        everyMs={POLL_MS}
        fetchPage={(cursor) => ask(api.activity.$get({ query: { ...filter, cursor } }))}
      >
        {(entry, reload) => <TraceRow key={entry.key} entry={entry} onChange={reload} />}
      </Listing>
    </>
  );
}
