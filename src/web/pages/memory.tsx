import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { MemoryView } from "../../http/api/memories.ts";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { dateTime, relative } from "../format.ts";
import { RequestButton } from "../parts/controls.tsx";
import { ConfirmButton, DialogButton } from "../parts/dialogs.tsx";
import { CheckField } from "../parts/fields.tsx";
import { ChannelFilter, ChoiceFilter, FilterChip, filterIn, SearchField } from "../parts/filters.tsx";
import { AccountLink, Discreet, Listing, placeOf } from "../parts/listing.tsx";
import { Badge } from "../parts/notices.tsx";
import type { Route } from "../route.ts";
import { AddMemory, EditMemory, fetchWords, oneMemory, ShareMemory } from "./memory-forms.tsx";

type Query = Parameters<typeof api.memories.$get>[0]["query"];

const TONES = { private: "warn", chat: "calm", shared: "good" } as const;

export function Memories({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { filter: inAddress, bind } = filterIn("memory", query, ["search", "scope", "visibility", "channel", "person"]);
  // Kept out of the address, so that no link or reload looks into private text.
  const [confidential, setConfidential] = useState(false);
  const filter = { ...inAddress, confidential: confidential && inAddress.search ? "true" : undefined };
  const [version, setVersion] = useState(0);
  return (
    <>
      <div class="row spread">
        <p class="lead">{t.memory.lead}</p>
        <DialogButton kind="primary" title={t.memory.add} text={t.memory.add}>
          {(close) => <AddMemory close={close} onChange={async () => setVersion(version + 1)} />}
        </DialogButton>
      </div>
      <search class="filters">
        <SearchField label={t.listing.search} {...bind("search")} />
        <ChoiceFilter label={t.memory.scope} choices={t.memory.scopes} {...bind("scope")} />
        <ChoiceFilter label={t.memory.visibility} choices={t.memory.visibilities} {...bind("visibility")} />
        <ChannelFilter {...bind("channel")} />
        {filter.search && <CheckField label={t.memory.searchHidden} checked={confidential} onValue={setConfidential} />}
        <FilterChip name={t.listing.onePerson} {...bind("person")} />
      </search>
      <Listing
        label={t.pages.memory}
        filter={filter}
        none={t.memory.none}
        version={version}
        fetchPage={(cursor) => ask(api.memories.$get({ query: { ...filter, cursor } as Query }))}
      >
        {(memory, reload) => <Memory key={memory.id} memory={memory} onChange={reload} />}
      </Listing>
    </>
  );
}

function Memory({ memory, onChange }: { memory: MemoryView; onChange(): Promise<void> }): VNode {
  const t = useWords();
  const { status, announce } = useServer();
  const { id, scope, visibility, channel, chat, agent, pinned, sensitive, expiresAt, writtenAt } = memory;
  const name = t.memory.one(id);
  const param = { id: String(id) };
  const pinning = pinned ? t.memory.unpin : t.memory.pin;
  const forget = async (): Promise<void> => {
    await ask(oneMemory.$delete({ param }));
    announce(t.memory.forgotten);
    await onChange();
  };
  return (
    <li class="stack tight" aria-label={name}>
      <p class="row">
        <span class="help">#{id}</span>
        <Badge tone={TONES[visibility]}>{t.memory.readBy[visibility]}</Badge>
        <span class="tag">{t.memory.scopes[scope]}</span>
        {pinned && <span class="tag">{t.memory.pinned}</span>}
        {sensitive && <Badge tone="bad">{t.memory.sensitive}</Badge>}
        {expiresAt && (
          <span class="tag" title={dateTime(t, expiresAt)}>
            {expiresAt > status.now ? t.common.expires(relative(t, expiresAt - status.now)) : t.memory.expired}
          </span>
        )}
      </p>
      <Discreet key={writtenAt} name={name} given={memory.words} fetch={() => fetchWords(id)}>
        {(words) => (
          <>
            {words.name && <strong>{words.name}: </strong>}
            {words.text}
          </>
        )}
      </Discreet>
      <div class="row spread">
        <p class="help">
          <AccountLink who={memory.author} /> · {placeOf(t, channel, visibility === "chat" ? chat : undefined)}
          {agent && ` · ${agent}`} · {dateTime(t, writtenAt)}
        </p>
        <div class="row">
          <DialogButton kind="quiet" title={`${t.common.edit} ${name}`} text={t.common.edit}>
            {(close) => <EditMemory {...{ memory, close, onChange }} />}
          </DialogButton>
          <RequestButton
            kind="quiet"
            label={`${pinning} ${name}`}
            work={() => ask(oneMemory.$patch({ param, json: { pinned: !pinned } })).then(onChange)}
          >
            {pinning}
          </RequestButton>
          {memory.shareable && visibility !== "shared" && (
            <DialogButton kind="quiet" title={`${t.memory.share} ${name}`} text={t.memory.share}>
              {(close) => <ShareMemory {...{ memory, close, onChange }} />}
            </DialogButton>
          )}
          <ConfirmButton kind="quiet" title={`${t.memory.forget} ${name}`} text={t.memory.forget} work={forget}>
            <p>{t.memory.forgetWarning}</p>
          </ConfirmButton>
        </div>
      </div>
    </li>
  );
}
