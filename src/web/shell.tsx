import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, ask, type Forms, isSetUp, type Overview, type WrittenConfig } from "./api.ts";
import { type Server, ServerContext, useWords } from "./context.ts";
import { useFocusKeeper } from "./focus.ts";
import { useLoad } from "./hooks.ts";
import { type PageName, pages } from "./pages/index.ts";
import { Brand, Icon } from "./parts/icons.tsx";
import { Failure } from "./parts/notices.tsx";
import { hrefOf, useRoute } from "./route.ts";

const STATUS_MS = 2500;
const ANNOUNCEMENT_MS = 6000;

interface Props {
  switches: VNode;
  onSignedOut(): void;
}

/** Keeps what every page needs up to date. */
export function Shell({ switches, onSignedOut }: Props): VNode {
  const status = useLoad<Overview>(
    () => ask(api.overview.$get()),
    [],
    () => STATUS_MS,
  );
  const signedOut = status.error?.status === 401;
  useEffect(() => {
    if (signedOut) onSignedOut();
  }, [signedOut]);

  // The status tells of every reload of the file and every change to its mode, so these two need no polling.
  const version = status.data && JSON.stringify([status.data.config, status.data.readOnly, status.error?.status]);
  const forms = useLoad<Forms | undefined>(async () => (version ? ask(api.config.forms.$get()) : undefined), [version]);
  const config = useLoad<WrittenConfig | undefined>(
    async () => (version ? ask(api.config.$get()) : undefined),
    [version],
  );

  const [announcement, setAnnouncement] = useState<{ text: string }>();
  useEffect(() => {
    const timer = announcement && setTimeout(() => setAnnouncement(undefined), ANNOUNCEMENT_MS);
    return () => clearTimeout(timer);
  }, [announcement]);

  const trouble = <Failure error={signedOut ? undefined : (status.error ?? forms.error)} />;
  if (!status.data || !forms.data || !(config.data || config.error)) return <main class="gate">{trouble}</main>;
  const configError = config.error?.status === 0 ? undefined : config.error;
  const server: Server = {
    status: status.data,
    forms: forms.data,
    config: configError ? undefined : config.data,
    configError,
    locked: configError !== undefined || !config.data || config.data.readOnly !== undefined,
    refresh: async () => void (await Promise.all([status.reload(), config.reload()])),
    announce: (text) => setAnnouncement({ text }),
  };
  return (
    <ServerContext.Provider value={server}>
      <Frame status={status.data} switches={switches} trouble={trouble} />
      <div class="toast" role="status">
        {announcement && <p>{announcement.text}</p>}
      </div>
    </ServerContext.Provider>
  );
}

function Frame({ status, switches, trouble }: { status: Overview; switches: VNode; trouble: VNode }): VNode {
  const t = useWords();
  const { page: wanted, query } = useRoute();
  // Decided once, so that the first run is not whisked away as soon as it has added a channel.
  const [home] = useState<PageName>(isSetUp(status) ? "overview" : "setup");
  const current = Object.hasOwn(pages, wanted) ? (wanted as PageName) : home;
  const [menuOpen, setMenuOpen] = useState(false);
  const heading = useRef<HTMLHeadingElement>(null);
  const shown = useRef(current);
  useFocusKeeper(heading);

  useEffect(() => {
    if (current !== wanted) history.replaceState(null, "", hrefOf(current));
    document.title = `${t.pages[current]} · Turnpike`;
    if (shown.current === current) return;
    shown.current = current;
    scrollTo(0, 0);
    heading.current?.focus();
  }, [current, wanted, t]);

  const link = (name: PageName): VNode => (
    <a
      key={name}
      href={hrefOf(name)}
      aria-current={name === current ? "page" : undefined}
      onClick={() => setMenuOpen(false)}
    >
      <Icon name={pages[name].icon} />
      {t.pages[name]}
      {name === "overview" && !status.ok && <span class="alarm" title={t.overview.attention} aria-hidden />}
    </a>
  );
  const { View } = pages[current];
  return (
    <div class="frame">
      <button type="button" class="skip" onClick={() => heading.current?.focus()}>
        {t.shell.skip}
      </button>
      <header class={menuOpen ? "side open" : "side"}>
        <Brand />
        <button type="button" class="menu" aria-expanded={menuOpen} onClick={() => setMenuOpen(!menuOpen)}>
          <Icon name="menu" />
          {t.shell.menu}
        </button>
        <nav>
          {Object.entries(t.shell.groups).map(([group, title]) => (
            <section key={group} aria-label={title}>
              <p aria-hidden>{title}</p>
              {(Object.keys(pages) as PageName[]).filter((name) => pages[name].group === group).map(link)}
            </section>
          ))}
        </nav>
        {switches}
      </header>
      <main class={`page page-${current}`}>
        <h1 ref={heading} tabIndex={-1}>
          {t.pages[current]}
        </h1>
        {trouble}
        <View key={current} query={query} />
      </main>
    </div>
  );
}
