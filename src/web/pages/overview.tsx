import type { ComponentChildren, VNode } from "preact";
import { isSetUp } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { relative, wordFor } from "../format.ts";
import { Charts } from "../parts/charts.tsx";
import { CauseAndCure, HealthBadge, relayHealth } from "../parts/health.tsx";
import { Badge, Notice, Problems, Section, type Tone } from "../parts/notices.tsx";
import { hrefOf } from "../route.ts";
import { ModelLoad } from "./tables.tsx";

const MCP_TONES = { idle: "calm", starting: "calm", running: "good", failed: "bad" } as const;

export function Overview(): VNode {
  const t = useWords();
  const { status, forms } = useServer();
  const { ok, channels, models, mcp, relays, turns, now } = status;
  return (
    <>
      <p class="row">
        <span role="status">
          <Badge tone={ok ? "good" : "bad"}>{ok ? t.overview.fine : t.overview.attention}</Badge>
        </span>
        <span class="help">
          {t.overview.turns(turns.running, turns.unanswered)}
          {turns.deferred && ` · ${t.overview.deferred(turns.deferred)}`}
        </span>
      </p>
      <Warnings />
      <div class="halves">
        <Section title={t.pages.channels}>
          {channels.length === 0 && <p class="empty">{t.channels.none}</p>}
          <ul class="list">
            {channels.map((channel) => {
              const { name, type, lastMessageAt } = channel;
              const platform = forms.platforms.find((each) => each.type === type)?.name ?? type;
              const note = lastMessageAt ? `${platform} · ${relative(t, Math.min(0, lastMessageAt - now))}` : platform;
              return (
                <Line key={name} name={name} page="channels" note={note} badge={<HealthBadge {...channel} />}>
                  <CauseAndCure {...channel} />
                </Line>
              );
            })}
          </ul>
        </Section>
        <div class="stack wide">
          <Section title={t.pages.models}>
            {models.length === 0 && <p class="empty">{t.tables.models.none}</p>}
            <ul class="list">
              {models.map((model) => (
                <Line
                  key={model.name}
                  name={model.name}
                  page="models"
                  note={model.server}
                  badge={<ModelLoad {...model} />}
                >
                  {model.lastFault && <Notice tone="bad">{model.lastFault}</Notice>}
                </Line>
              ))}
            </ul>
          </Section>
          {relays && (
            <Section title={t.pages.relays}>
              <ul class="list">
                {relays.map((relay) => (
                  <Line
                    key={relay.name}
                    name={relay.name}
                    page="relays"
                    note={relay.account ?? ""}
                    badge={<HealthBadge {...relayHealth(relay)} />}
                  >
                    <CauseAndCure {...relayHealth(relay)} />
                  </Line>
                ))}
              </ul>
            </Section>
          )}
          {mcp.length > 0 && (
            <Section title={t.overview.mcp}>
              <ul class="list">
                {mcp.map(({ name, state, tools, fault }) => (
                  <Line
                    key={name}
                    name={name}
                    note={tools === undefined ? "" : t.overview.tools(tools)}
                    badge={<Badge tone={MCP_TONES[state]}>{t.overview.mcpStates[state]}</Badge>}
                  >
                    {fault && <Notice tone="bad">{fault}</Notice>}
                  </Line>
                ))}
              </ul>
            </Section>
          )}
        </div>
      </div>
      <Charts />
    </>
  );
}

interface LineProps {
  name: string;
  page?: string;
  note: string;
  badge: VNode;
  children: ComponentChildren;
}

function Line({ name, page, note, badge, children }: LineProps): VNode {
  return (
    <li class="stack tight">
      <div class="row spread">
        <p class="grow">
          <strong>{page ? <a href={hrefOf(page)}>{name}</a> : name}</strong> <span class="help">{note}</span>
        </p>
        {badge}
      </div>
      {children}
    </li>
  );
}

function Warnings(): VNode {
  const t = useWords();
  const { status } = useServer();
  const { config, storeFault, hookFaults, stranded, deliveries } = status;
  const unsent = Object.entries(deliveries).map(([state, count]) => `${wordFor(t.deliveries, state)}: ${count}`);
  const linked = (tone: Tone, text: string, href: string, link: string): VNode => (
    <Notice tone={tone}>
      <div class="row spread">
        <p>{text}</p>
        <a href={href}>{link}</a>
      </div>
    </Notice>
  );
  const unsentHref = hrefOf("activity", { troubled: "true" });
  return (
    <div class="stack tight">
      {storeFault && <Notice tone="bad">{t.overview.storeFault(storeFault)}</Notice>}
      <Problems tone="bad" title={t.overview.configErrors} problems={config.errors} />
      <Problems tone="warn" title={t.overview.configWarnings} problems={config.warnings} />
      {config.needsRestart.length > 0 && (
        <Notice tone="warn">{t.overview.restart(config.needsRestart.join(", "))}</Notice>
      )}
      {hookFaults.length > 0 && (
        <Notice tone="bad">
          <strong>{t.overview.hookFaults}</strong>
          {hookFaults.map((fault) => (
            <p key={fault}>{fault}</p>
          ))}
        </Notice>
      )}
      {stranded.map((name) => (
        <Notice key={name} tone="warn">
          {t.overview.stranded(name)}
        </Notice>
      ))}
      {unsent.length > 0 && linked("warn", t.overview.unsent(unsent.join(" · ")), unsentHref, t.overview.seeWhy)}
      {!isSetUp(status) && linked("calm", t.overview.unfinished, hrefOf("setup"), t.overview.finish)}
    </div>
  );
}
