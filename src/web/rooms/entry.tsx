import type { VNode } from "preact";
import type { Entry } from "../../rooms/room.ts";
import { useServer, useWords } from "../context.ts";
import { moment, wordFor } from "../format.ts";
import { RequestButton } from "../parts/controls.tsx";
import { Icon } from "../parts/icons.tsx";
import { Badge, type Tone } from "../parts/notices.tsx";
import { hrefOf } from "../route.ts";
import { PlatformIcon } from "./places.tsx";

const TONES = new Map<string, Tone>([
  ["replied", "good"],
  ["sent", "good"],
  ["blocked", "warn"],
  ["held", "warn"],
  ["uncertain", "warn"],
  ["failed", "bad"],
  ["expired", "bad"],
  ["refused", "bad"],
]);

interface Props {
  entry: Entry;
  decide(request: string, grant: boolean): Promise<void>;
}

export function TimelineEntry({ entry, decide }: Props): VNode {
  const t = useWords();
  const { now } = useServer().status;
  const { at, direction, place, author, text, attachments, status, request, owner } = entry;
  const isOut = direction === "out";
  const tone = TONES.get(status) ?? "calm";
  // In the room itself, a place is the member that is written to.
  const inRoom = isOut ? t.rooms.inRoom : t.rooms.to(place.label);
  return (
    <li class="entry">
      <PlatformIcon {...place} />
      <div class="stack tight">
        <div class="row spread">
          <p class="grow">
            <strong>
              <bdi>{author}</bdi>
            </strong>{" "}
            <span class="help">
              <bdi>{place.platform ? t.rooms[isOut ? "to" : "from"](place.label) : inRoom}</bdi> ·{" "}
              <time dateTime={new Date(at).toISOString()}>{moment(t, at, now)}</time>
            </span>
          </p>
          <Badge tone={tone}>{wordFor(isOut ? t.deliveries : t.verdicts, status)}</Badge>
        </div>
        {text && <p class="words">{text}</p>}
        <ul class="chips" aria-label={t.chat.attachments}>
          {attachments.map((name, index) => (
            <li key={index} class="chip">
              <Icon name="clip" />
              {name}
            </li>
          ))}
        </ul>
        {request && <Request request={request} decide={decide} />}
        {owner && <Source owner={owner} tone={tone} onPlatform={place.platform !== undefined} />}
      </div>
    </li>
  );
}

function Request({ request, decide }: Pick<Props, "decide"> & Required<Pick<Entry, "request">>): VNode {
  const t = useWords();
  const { announce } = useServer();
  const button = (action: "grant" | "deny"): VNode => (
    <RequestButton
      kind={action === "grant" ? "primary" : "danger"}
      label={`${t.requests.actions[action]} ${request.tool}`}
      work={() => decide(request.ref, action === "grant").then(() => announce(t.requests.done[action]))}
    >
      {t.requests.actions[action]}
    </RequestButton>
  );
  return (
    <div class="notice warn stack tight">
      <strong>{t.rooms.asks(request.tool)}</strong>
      {request.input && <pre class="input">{request.input}</pre>}
      <div class="row">
        {button("grant")}
        {button("deny")}
      </div>
    </div>
  );
}

/** What only the owner is told. The server has checked each link's scheme, which may be an app's. */
function Source({
  owner,
  tone,
  onPlatform,
}: Required<Pick<Entry, "owner">> & { tone: Tone; onPlatform: boolean }): VNode {
  const t = useWords();
  const { channel, chat, thread, messageId, detail, open } = owner;
  const isTroubled = tone === "bad" || tone === "warn";
  const reference = [
    `${channel}/${chat}`,
    thread && `${t.trace.thread} ${thread}`,
    messageId && t.rooms.reference(messageId),
  ];
  return (
    <>
      {detail && isTroubled && (
        <p class={tone === "bad" ? "error" : "help"}>
          {wordFor(t.reasons, detail)} <a href={hrefOf("activity", { channel, chat })}>{t.pages.activity}</a>
        </p>
      )}
      {onPlatform && (
        <p class="row help source">
          <span>{reference.filter(Boolean).join(" · ")}</span>
          {open.map(({ way, url }) => (
            <a key={way} class="outside" href={url} target="_blank" rel="noopener noreferrer">
              {t.navigation.open[way]}
            </a>
          ))}
        </p>
      )}
    </>
  );
}
