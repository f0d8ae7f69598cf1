import type { VNode } from "preact";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { browserName, dateTime, relative } from "../format.ts";
import { useLoad } from "../hooks.ts";
import { RequestButton } from "../parts/controls.tsx";
import { Badge, Card, ConfigNotice, Facts, Failure, Section } from "../parts/notices.tsx";
import { Editor } from "../settings/editor.tsx";

export function Settings(): VNode {
  const t = useWords();
  const { status, config, refresh } = useServer();
  const { data, error, reload } = useLoad(() => ask(api["sign-ins"].$get()), []);
  const [server] = config?.entries.server ?? [];
  const revoke = async (id: string, current: boolean): Promise<void> => {
    await ask(api["sign-ins"][":id"].$delete({ param: { id } }));
    await (current ? refresh() : reload());
  };
  return (
    <>
      <Card title={t.server.title}>{server ? <Editor group="server" entry={server} /> : <ConfigNotice />}</Card>
      <Section title={t.server.signIns}>
        <p class="lead">{data?.auth === "none" ? t.server.noSignIn : t.server.signInsLead}</p>
        <Failure error={error} />
        <ul class="list">
          {data?.signIns.map(({ id, browser, createdAt, expiresAt, current }) => (
            <li key={id} class="row spread">
              <div class="grow">
                <p class="row">
                  <strong title={browser}>{browserName(browser) || t.server.unknownBrowser}</strong>
                  {current && <Badge tone="good">{t.server.thisBrowser}</Badge>}
                </p>
                <p class="help">
                  {dateTime(t, createdAt)} · {t.common.expires(relative(t, expiresAt - status.now))}
                </p>
              </div>
              <RequestButton work={() => revoke(id, current)}>
                {current ? t.server.signOut : t.server.revoke}
              </RequestButton>
            </li>
          ))}
        </ul>
      </Section>
      <Card title={t.server.about}>
        <Facts
          facts={[
            [t.server.version, status.version],
            [t.server.started, dateTime(t, status.startedAt)],
            [t.server.file, status.config.file],
          ]}
        />
      </Card>
    </>
  );
}
