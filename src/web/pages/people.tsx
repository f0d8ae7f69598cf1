import type { VNode } from "preact";
import type { PersonView } from "../../http/api/people.ts";
import { API_ROOT, api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { dateTime } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { ConfirmButton } from "../parts/dialogs.tsx";
import { ChannelFilter, filterIn, SearchField } from "../parts/filters.tsx";
import { handleOf, isOperator, Listing } from "../parts/listing.tsx";
import { Badge, Notice } from "../parts/notices.tsx";
import { hrefOf, type Route } from "../route.ts";
import { BlockButton } from "../settings/lists.tsx";

const POLL_MS = 3000;

export function People({ query }: Pick<Route, "query">): VNode {
  const t = useWords();
  const { filter, bind } = filterIn("people", query, ["search", "channel"]);
  const erasures = useLoad(
    () => ask(api.people.erasures.$get()),
    [],
    () => POLL_MS,
  );
  const { running = 0, compacts = true } = erasures.data ?? {};
  return (
    <>
      <p class="lead">{t.people.lead}</p>
      <search class="filters">
        <SearchField label={t.listing.search} placeholder={t.people.searchHint} {...bind("search")} />
        <ChannelFilter {...bind("channel")} />
      </search>
      {running > 0 && <Notice tone="calm">{t.people.erasures(running)}</Notice>}
      <Listing
        label={t.pages.people}
        filter={filter}
        none={t.people.none}
        fetchPage={(cursor) => ask(api.people.$get({ query: { ...filter, cursor } }))}
      >
        {(person, reload) => (
          <Person
            key={person.person}
            {...person}
            compacts={compacts}
            onChange={() => Promise.all([reload(), erasures.reload()])}
          />
        )}
      </Listing>
    </>
  );
}

interface PersonProps extends PersonView {
  compacts: boolean;
  onChange(): Promise<unknown>;
}

function Person({ person, accounts, erasing, compacts, onChange }: PersonProps): VNode {
  const t = useWords();
  const [account = ""] = accounts.map(handleOf);
  const name = accounts.some(isOperator) ? t.listing.operator : (accounts.find((each) => each.name)?.name ?? account);
  const erase = (): Promise<unknown> =>
    ask(api.people.erase.$post({ json: { account, confirm: true } })).then(onChange);
  return (
    <li class="stack tight">
      <p class="row">
        <strong>
          <bdi>{name}</bdi>
        </strong>
        <span class="help">{person ? `#${person}` : t.people.noAccount}</span>
        {erasing && <Badge tone="warn">{t.people.erasing}</Badge>}
      </p>
      {accounts.map((each) => (
        <Account key={handleOf(each)} account={each} linked={accounts.length > 1} onChange={onChange} />
      ))}
      <div class="row links">
        {person &&
          (["memory", "reminders"] as const).map((page) => (
            <a key={page} href={hrefOf(page, { person: String(person) })}>
              {t.pages[page]}
            </a>
          ))}
        <a
          href={`${API_ROOT}/people/export?${new URLSearchParams({ account })}`}
          download
          aria-label={t.people.exportIt(account)}
        >
          {t.people.export}
        </a>
        <ConfirmButton
          kind="quiet"
          title={t.people.eraseIt(account)}
          text={t.people.erase}
          disabled={erasing}
          work={erase}
        >
          <p>{t.people.eraseWarning}</p>
          <ul class="chips">
            {accounts.map((each) => (
              <li key={handleOf(each)} class="chip">
                <bdi>{each.name}</bdi> <code>{handleOf(each)}</code>
              </li>
            ))}
          </ul>
          <p class="help">{t.people.eraseStays}</p>
          {!compacts && <Notice tone="warn">{t.people.eraseLarge}</Notice>}
        </ConfirmButton>
      </div>
    </li>
  );
}

interface AccountProps extends Pick<PersonProps, "onChange"> {
  account: PersonView["accounts"][number];
  linked: boolean;
}

function Account({ account, linked, onChange }: AccountProps): VNode {
  const t = useWords();
  const { announce } = useServer();
  const { id, channel, sender, name, seen_at, credentials } = account;
  const handle = handleOf(account);
  const unlink = async (): Promise<void> => {
    await ask(api.people.unlink.$post({ json: { account: handle } }));
    announce(t.people.unlinked(handle));
    await onChange();
  };
  return (
    <div class="row account">
      <p class="grow">
        <code>{handle}</code> {linked && <bdi>{name}</bdi>}{" "}
        {seen_at !== undefined && (
          <span class="help">
            {t.people.seen(dateTime(t, seen_at))} · {t.people.credentials(credentials)} ·{" "}
            <a href={hrefOf("requests", { account: String(id) })}>{t.pages.requests}</a>
          </span>
        )}
      </p>
      <BlockButton channel={channel} list="block_users" id={sender} />
      {linked && (
        <ConfirmButton kind="quiet" title={t.people.unlinkIt(handle)} text={t.people.unlink} work={unlink}>
          <p>{t.people.unlinkWarning}</p>
        </ConfirmButton>
      )}
    </div>
  );
}
