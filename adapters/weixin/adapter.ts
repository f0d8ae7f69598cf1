import { allMedia, perMinute } from "../../src/contract/helpers/index.ts";
import type { Adapter, AdapterContext, Capabilities, Finding, Typing } from "../../src/contract/index.ts";
import { Api } from "./api.ts";
import { Binding } from "./binding.ts";
import type { Settings } from "./definition.ts";
import { checkLogin, checkMediaServer } from "./diagnose.ts";
import { translate } from "./inbound.ts";
import { dialect } from "./markup.ts";
import { Media } from "./media.ts";
import { Outbound, UNCONFIRMED } from "./outbound.ts";
import { Receiver } from "./receive.ts";

const TYPING_REFRESH_MS = 5000;

function capabilitiesFor(settings: Settings): Capabilities {
  return {
    dialect,
    textLimit: { size: settings.max_characters, unit: "utf16", countsMarkup: true },
    streaming: "buffered",
    allowance: {
      sends: settings.reply_sends,
      windowMs: settings.reply_hours * 3_600_000,
      per: "chat",
      proactive: false,
    },
    pacing: { chat: perMinute(settings.sends_per_minute, settings.burst) },
    media: allMedia(settings.max_upload_bytes),
  };
}

export function createAdapter(settings: Settings, context: AdapterContext): Adapter {
  const api = new Api(settings, context);
  const binding = new Binding(settings.token);
  const media = new Media(settings, api, context);
  const receiver = new Receiver(settings, api, binding, context);
  const outbound = new Outbound(settings, api, binding, media, context);
  const capabilities = capabilitiesFor(settings);
  const typing: Typing = { set: (to, on, signal) => outbound.setTyping(to, on, signal), refreshMs: TYPING_REFRESH_MS };

  return {
    // A person has one bot at a time, whose own id may change with each scan.
    botId: settings.user_id || settings.bot_id || binding.id,
    capabilities: () => capabilities,
    listen: (connection) => receiver.listen(connection),
    send: (to, message, signal) => outbound.send(to, message, signal),
    typing: settings.typing ? typing : undefined,
    download: (reference, signal) => media.download(reference, signal),
    translate: (payload) => translate(payload, binding, context.log).map(({ event }) => event),
    privateChat: (accountId) => accountId,

    async diagnose(signal) {
      const { after, message, cure } = UNCONFIRMED;
      const doubts: Finding[] = outbound.unconfirmed >= after ? [{ status: "warning", message, cure }] : [];
      const checks = [checkLogin(settings, api, signal), checkMediaServer(settings, context.fetch, signal)];
      return [...(await Promise.all(checks)), ...doubts];
    },
  };
}
