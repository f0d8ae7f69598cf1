import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { PlatformForm } from "../../config/forms.ts";
import { useServer, useWords } from "../context.ts";
import { ChannelCard, NewChannel, PlatformPicker, useFreeName } from "../parts/channel-card.tsx";
import { Button } from "../parts/controls.tsx";
import { Dialog } from "../parts/dialogs.tsx";
import { ConfigNotice } from "../parts/notices.tsx";
import { QrLogin, type Scan } from "../parts/qr-login.tsx";
import { isScanOnly } from "../settings/draft.ts";

export function Channels(): VNode {
  const t = useWords();
  const { status, forms, locked } = useServer();
  const nameFor = useFreeName();
  const [adding, setAdding] = useState<PlatformForm | "picking">();
  const [scan, setScan] = useState<Scan>();
  const personal = forms.platforms.filter(
    (platform) => isScanOnly(platform) && status.channels.some(({ type }) => type === platform.type),
  );
  const stopAdding = (): void => setAdding(undefined);
  return (
    <>
      <div class="row spread">
        <p class="lead">{t.channels.lead}</p>
        <div class="row">
          {personal.map((platform) => (
            <Button
              key={platform.type}
              disabled={locked}
              onClick={() => setScan({ name: nameFor(platform), platform, creates: true })}
            >
              {t.channels.addPerson(platform.name)}
            </Button>
          ))}
          <Button kind="primary" onClick={() => setAdding("picking")}>
            {t.channels.add}
          </Button>
        </div>
      </div>
      <ConfigNotice />
      {status.channels.length === 0 && <p class="empty">{t.channels.none}</p>}
      <div class="cards">
        {status.channels.map((channel) => (
          <ChannelCard key={channel.name} channel={channel} />
        ))}
      </div>
      {adding === "picking" && (
        <Dialog title={t.channels.add} onClose={stopAdding}>
          <PlatformPicker onPick={setAdding} />
        </Dialog>
      )}
      {typeof adding === "object" && <NewChannel platform={adding} onClose={stopAdding} />}
      {scan && <QrLogin {...scan} onClose={() => setScan(undefined)} />}
    </>
  );
}
