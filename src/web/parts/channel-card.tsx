import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PlatformForm } from "../../config/forms.ts";
import type { Diagnosis } from "../../reports/doctor.ts";
import type { ChannelStatus } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { amount, relative } from "../format.ts";
import { freeName } from "../settings/draft.ts";
import { EditButton, Editor, RemoveButton } from "../settings/editor.tsx";
import { usableLogins } from "../settings/logins.ts";
import { Button, Copyable, RequestButton } from "./controls.tsx";
import { Dialog } from "./dialogs.tsx";
import { CauseAndCure, ClaimCode, Findings, HealthBadge, runTest } from "./health.tsx";
import { Card, Facts } from "./notices.tsx";
import { QrLogin, type Scan } from "./qr-login.tsx";

export function ChannelCard({ channel, hideClaim }: { channel: ChannelStatus; hideClaim?: boolean }): VNode {
  const t = useWords();
  const { status, forms, config, locked } = useServer();
  const { name, type, claim, calls, lastMessageAt } = channel;
  const platform = forms.platforms.find((each) => each.type === type);
  const entry = config?.entries.channels.find((each) => each.name === name);
  const webhook = new Map(Object.entries(config?.webhooks ?? {})).get(name);
  const [findings, setFindings] = useState<Diagnosis[]>();
  const [scanning, setScanning] = useState(false);
  return (
    <Card title={name} aside={<HealthBadge {...channel} />}>
      <Facts
        facts={[
          [t.channels.platform, <PlatformName key={type} platform={platform} type={type} />],
          [t.common.agent, String(entry?.values.agent ?? "")],
          [t.channels.lastMessage, lastMessageAt && relative(t, Math.min(0, lastMessageAt - status.now))],
          [
            t.channels.calls,
            calls &&
              [calls.thisMonth, calls.quota ?? []]
                .flat()
                .map((n) => amount(t, n))
                .join(" / "),
          ],
        ]}
      />
      <CauseAndCure {...channel} />
      {webhook && (
        <div class="stack tight">
          <p>{t.channels.webhook}</p>
          <Copyable text={webhook} label={t.channels.webhook} />
          {webhook.startsWith("/") && <p class="help">{t.channels.webhookPathOnly}</p>}
        </div>
      )}
      {claim && !hideClaim && (
        <details class="fold">
          <summary>{t.channels.noAdmin}</summary>
          <ClaimCode {...claim} />
        </details>
      )}
      <Findings findings={findings} />
      <div class="row actions">
        {platform && usableLogins(platform, entry).length > 0 && (
          <Button
            kind={channel.state === "parked" ? "primary" : undefined}
            disabled={locked}
            onClick={() => setScanning(true)}
          >
            {t.login.scan}
          </Button>
        )}
        {entry && (
          <EditButton title={t.form.editIt(name)} group="channels" entry={entry} platform={platform}>
            {t.common.edit}
          </EditButton>
        )}
        <RequestButton label={t.form.testIt(name)} work={() => runTest("channels", name).then(setFindings)}>
          {t.common.test}
        </RequestButton>
        {entry && <RemoveButton group="channels" entry={entry} title={name} />}
      </div>
      {scanning && platform && <QrLogin name={name} platform={platform} onClose={() => setScanning(false)} />}
    </Card>
  );
}

function PlatformName({ platform, type }: { platform?: PlatformForm; type: string }): VNode {
  const t = useWords();
  return (
    <>
      {platform?.name ?? type}{" "}
      {platform?.status === "simulated" && (
        <span class="tag" title={t.channels.simulatedHelp}>
          {t.channels.simulated}
        </span>
      )}
    </>
  );
}

export function PlatformPicker({ onPick }: { onPick(platform: PlatformForm): void }): VNode {
  const t = useWords();
  const { platforms } = useServer().forms;
  return (
    <div class="tiles">
      {platforms.map((platform) => (
        <Button key={platform.type} label={platform.name} onClick={() => onPick(platform)}>
          <strong>{platform.name}</strong>
          <span class="help">{platform.logins.length > 0 ? t.channels.byScan : t.channels.byPaste}</span>
        </Button>
      ))}
    </div>
  );
}

/** A name for one more channel. Those that are only in a file that was refused are taken too. */
export function useFreeName(): (platform: PlatformForm) => string {
  const { status, config } = useServer();
  const taken = [...status.channels, ...(config?.entries.channels ?? [])].map(({ name }) => name);
  return ({ type }) => freeName(type, taken);
}

interface NewChannelProps {
  platform: PlatformForm;
  brief?: boolean;
  /** With the channel's name, once it has its credentials. */
  onClose(added?: string): void;
}

/** The form for a new channel, and then the scan if one was asked for. */
export function NewChannel({ platform, brief, onClose }: NewChannelProps): VNode {
  const t = useWords();
  const nameFor = useFreeName();
  const [scan, setScan] = useState<Scan>();
  if (scan) return <QrLogin {...scan} onClose={(authorized) => onClose(authorized ? scan.name : undefined)} />;
  return (
    <Dialog title={t.channels.addOn(platform.name)} onClose={() => onClose()}>
      <Editor
        group="channels"
        name={nameFor(platform)}
        {...{ platform, brief }}
        onSaved={(name, method) => (method ? setScan({ name, platform, method, creates: true }) : onClose(name))}
        onCancel={() => onClose()}
      />
    </Dialog>
  );
}
