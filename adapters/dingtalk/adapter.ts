import { perMinute, perSecond, recast } from "../../src/contract/helpers/index.ts";
import {
  type Adapter,
  type AdapterContext,
  type Capabilities,
  type Conversation,
  type ListenContext,
  PlatformError,
} from "../../src/contract/index.ts";
import { Api, anything } from "./api.ts";
import { Cards } from "./cards.ts";
import type { Settings } from "./definition.ts";
import { diagnose } from "./diagnose.ts";
import { adminCure } from "./errors.ts";
import { eventOf, isGuest, isOverQuota, locate, parseMessage } from "./inbound.ts";
import { dialect } from "./markup.ts";
import { Outbound } from "./outbound.ts";
import { reportQuota } from "./quota.ts";
import { receive } from "./socket.ts";

const LARGEST_UPLOAD = 20_000_000;
// "Thinking", the one label that DingTalk's own connector is known to use.
const LABEL = "🤔思考中";
const THINKING = {
  emotionType: 2,
  emotionName: LABEL,
  textEmotion: { emotionId: "2659900", emotionName: LABEL, text: LABEL, backgroundId: "im_bg_1" },
};

function capabilitiesFor(settings: Settings, { chat }: Conversation): Capabilities {
  const reachable = !isGuest(chat);
  return {
    dialect,
    textLimit: { size: settings.max_bytes, unit: "bytes", countsMarkup: true },
    streaming: settings.card_template_id && reachable ? "native" : "buffered",
    draftIntervalMs: settings.draft_seconds * 1000,
    maxDraftUpdates: settings.max_draft_updates,
    pacing: {
      chat: perMinute(settings.chat_sends_per_minute, settings.chat_burst),
      channel: perSecond(settings.bot_sends_per_second),
    },
    media: { image: LARGEST_UPLOAD, ...(reachable && { file: LARGEST_UPLOAD }) },
  };
}

export function createAdapter(settings: Settings, context: AdapterContext): Adapter {
  const api = new Api(settings, context);
  const outbound = new Outbound(settings, context, api);
  const cards = new Cards(settings, context, api);

  async function store(data: unknown, { emit }: ListenContext): Promise<void> {
    const message = parseMessage(data, context.log);
    if (!message) return;
    api.seenRobotCode = message.robotCode;
    await emit([eventOf(message)]);
    if (isOverQuota(message)) await reportQuota(context);
  }

  return {
    botId: settings.client_id,
    monthlyCalls: settings.monthly_calls || undefined,
    capabilities: (conversation) => capabilitiesFor(settings, conversation),

    async listen(connection) {
      const address = await api.openGateway(connection.signal);
      await receive({ settings, context, address, store: (data) => store(data, connection) }, connection);
    },

    async send(to, message, signal) {
      // An answer has this mark if its card was delivered just as the connection broke or the process died.
      if (message.possibleRepeat && !message.interim) await cards.closeStray(to, signal);
      return outbound.send(to, message, signal).catch((error: unknown) => {
        const cure = error instanceof PlatformError && adminCure(error);
        if (cure) context.alert(error.message, cure);
        throw error;
      });
    },

    // Present even without a template, since a card that was opened with one must still be finished.
    draft: cards,

    async react(conversation, messageId, on, signal) {
      const body = { robotCode: api.robotCode, ...locate(conversation, messageId), ...THINKING };
      const call = { to: "set a reaction", body, answer: anything };
      // A reaction is never worth parking the channel for.
      await api.call(`/v1.0/robot/emotion/${on ? "reply" : "recall"}`, call, signal).catch(recast(["login"], "fatal"));
    },

    download: (reference, signal) => api.download(reference, signal),
    diagnose: (signal) => diagnose(settings, context, api, signal),

    translate(payload) {
      const message = parseMessage(payload, context.log);
      return message ? [eventOf(message)] : [];
    },

    privateChat: (accountId) => accountId,
  };
}
