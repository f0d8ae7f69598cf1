import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { PlatformForm } from "../../config/forms.ts";
import { api, ask, type ChannelStatus } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { useLoad } from "../hooks.ts";
import { ChannelCard, NewChannel, PlatformPicker } from "../parts/channel-card.tsx";
import { Button } from "../parts/controls.tsx";
import { ClaimCode } from "../parts/health.tsx";
import { ConfigNotice, Notice } from "../parts/notices.tsx";
import { TraceRow } from "../parts/trace.tsx";
import { hrefOf } from "../route.ts";
import { ModelStep } from "./setup-model.tsx";

const STEPS = ["model", "channel", "admin", "message"] as const;
const POLL_MS = 1000;

type Step = (typeof STEPS)[number];

export function Setup(): VNode {
  const t = useWords();
  const { models, channels } = useServer().status;
  const [wanted, setStep] = useState<Step>(models.length === 0 ? "model" : "channel");
  const [added, setAdded] = useState<string>();
  const channel = channels.find(({ name }) => name === added) ?? channels.at(-1);
  const needsChannel = (step: Step): boolean => step === "admin" || step === "message";
  // A channel that has stopped has no code either, and stays here until it is mended.
  const isClaimed = channel && !channel.claim && channel.state !== "parked";
  const step = !channel && needsChannel(wanted) ? "channel" : wanted === "admin" && isClaimed ? "message" : wanted;

  const heading = useRef<HTMLHeadingElement>(null);
  const shown = useRef(step);
  useEffect(() => {
    if (shown.current !== step) heading.current?.focus();
    shown.current = step;
  }, [step]);

  const done = { model: models.length > 0, channel: channel !== undefined, admin: isClaimed, message: false };
  return (
    <>
      <ol class="steps">
        {STEPS.map((each) => (
          <li key={each} class={done[each] ? "done" : undefined}>
            <button
              type="button"
              aria-current={each === step ? "step" : undefined}
              disabled={!channel && needsChannel(each)}
              onClick={() => setStep(each)}
            >
              {t.setup.steps[each]}
            </button>
          </li>
        ))}
      </ol>
      <ConfigNotice />
      <section class="card stack">
        <h2 ref={heading} tabIndex={-1}>
          {t.setup.titles[step]}
        </h2>
        {step === "model" && <ModelStep onDone={() => setStep("channel")} />}
        {step === "channel" && (
          <ChannelStep
            onDone={(name) => {
              setAdded(name ?? added);
              setStep("admin");
            }}
          />
        )}
        {step === "admin" && (
          <>
            {channel?.claim ? <ClaimCode {...channel.claim} /> : <p>{t.setup.mendFirst}</p>}
            <div class="row">
              <Button onClick={() => setStep("message")}>{t.setup.skip}</Button>
            </div>
          </>
        )}
        {step === "message" && channel && <MessageStep key={channel.name} channel={channel} />}
      </section>
      {channel && step !== "model" && <ChannelCard key={channel.name} channel={channel} hideClaim />}
    </>
  );
}

function ChannelStep({ onDone }: { onDone(added?: string): void }): VNode {
  const t = useWords();
  const { channels } = useServer().status;
  const [platform, setPlatform] = useState<PlatformForm>();
  const close = (added?: string): void => {
    setPlatform(undefined);
    if (added) onDone(added);
  };
  return (
    <>
      <PlatformPicker onPick={setPlatform} />
      <div class="row">
        {channels.length > 0 && <Button onClick={() => onDone()}>{t.setup.next}</Button>}
        <a href={hrefOf("chat")}>{t.setup.chatHere}</a>
      </div>
      {platform && <NewChannel platform={platform} brief onClose={close} />}
    </>
  );
}

function MessageStep({ channel }: { channel: ChannelStatus }): VNode {
  const t = useWords();
  const { data, reload } = useLoad(
    () => ask(api.activity.$get({ query: { channel: channel.name, limit: "5" } })),
    [],
    () => POLL_MS,
  );
  // The claim is answered too, but by no model.
  const works = data?.entries.some(
    ({ verdict, usage, deliveries }) =>
      verdict === "replied" && usage && deliveries.some(({ state }) => state === "sent"),
  );
  return (
    <>
      <div role="status">
        {works ? (
          <Notice tone="good">
            <div class="row spread">
              <strong>{t.setup.works}</strong>
              <a href={hrefOf("overview")}>{t.setup.toOverview}</a>
            </div>
          </Notice>
        ) : (
          <p class="row">
            {t.setup.say} <span class="dots" />
          </p>
        )}
      </div>
      <ul class="list" aria-label={t.activity.messages}>
        {data?.entries.map((entry) => (
          <TraceRow key={entry.key} entry={entry} onChange={reload} />
        ))}
      </ul>
    </>
  );
}
