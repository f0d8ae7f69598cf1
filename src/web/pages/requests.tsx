import type { VNode } from "preact";
import type { RequestView } from "../../requests/operator.ts";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { moment, relative, wordFor } from "../format.ts";
import { RequestButton } from "../parts/controls.tsx";
import { ChannelFilter, ChoiceFilter, FilterChip, filterIn } from "../parts/filters.tsx";
import { AccountLink, Listing } from "../parts/listing.tsx";
import { Badge, Facts } from "../parts/notices.tsx";
import type { Route } from "../route.ts";

type Query = Parameters<typeof api.requests.$get>[0]["query"];

const TONES = {
  pending: "warn",
  resumable: "warn",
  granted: "good",
  denied: "bad",
  withdrawn: "calm",
  expired: "calm",
} as const;

export function Requests({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { filter, bind } = filterIn("requests", query, ["state", "kind", "channel", "account"]);
  return (
    <>
      <p class="lead">{t.requests.lead}</p>
      <search class="filters">
        <ChoiceFilter
          label={t.requests.state}
          choices={{ open: t.requests.open, ...t.requests.states }}
          {...bind("state")}
        />
        <ChoiceFilter label={t.requests.kind} choices={t.requests.kinds} {...bind("kind")} />
        <ChannelFilter {...bind("channel")} />
        <FilterChip name={t.requests.oneAccount} {...bind("account")} />
      </search>
      <Listing
        label={t.pages.requests}
        filter={filter}
        none={t.requests.none}
        fetchPage={(cursor) => ask(api.requests.$get({ query: { ...filter, cursor } as Query }))}
      >
        {(request, reload) => <Request key={request.code} request={request as RequestView} onChange={reload} />}
      </Listing>
    </>
  );
}

function Request({ request, onChange }: { request: RequestView; onChange(): Promise<void> }): VNode {
  const t = useWords();
  const { status, announce } = useServer();
  const words = t.requests;
  const { code, kind, state, tool, input, decided_by } = request;
  const isOpen = state === "pending" || state === "resumable";
  const button = (action: keyof typeof words.actions): VNode => (
    <RequestButton
      kind={action === "deny" ? "danger" : "primary"}
      label={`${words.actions[action]} ${code}`}
      work={async () => {
        await ask(api.requests[":code"][":action"].$post({ param: { code, action } }));
        announce(words.done[action]);
        await onChange();
      }}
    >
      {words.actions[action]}
    </RequestButton>
  );
  const sentTo = request.deliveries.map(
    ({ channel, chat, state }) => `${wordFor(t.builtIn, channel)} / ${chat} (${wordFor(t.deliveries, state)})`,
  );
  return (
    <li class="stack tight" aria-label={code}>
      <p class="row">
        <strong>{tool}</strong>
        <Badge tone={TONES[state]}>{words.states[state]}</Badge>
        <span class="tag">{words.kinds[kind]}</span>
        <code class="help">{code}</code>
      </p>
      <Facts
        facts={[
          [words.requester, <AccountLink key="requester" who={request.requester} />],
          [words.subject, kind === "approval" ? words.anyAdmin : <AccountLink key="subject" who={request.subject} />],
          [t.common.agent, request.agent],
          [words.server, request.server],
          [words.made, moment(t, request.created_at, status.now)],
          [words.decidedBy, decided_by === "(operator)" ? t.listing.operator : decided_by],
          [words.sentTo, [...new Set(sentTo)].join(", ")],
        ]}
      />
      {input && (
        <details class="fold" open={isOpen}>
          <summary>{words.input}</summary>
          <pre class="input">{input}</pre>
        </details>
      )}
      {isOpen && (
        <div class="row">
          {state === "pending" && kind === "approval" && button("grant")}
          {state === "resumable" && button("resume")}
          {button("deny")}
          <span class="help">
            {t.common.expires(relative(t, request.expires_at - status.now))}
            {state === "pending" && kind !== "approval" && ` · ${words.theirs[kind]}`}
          </span>
        </div>
      )}
    </li>
  );
}
