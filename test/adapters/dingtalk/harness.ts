import { httpFaults } from "../../../kit/harness.ts";
import { dingtalkSimulator, SENDS, TEMPLATE } from "../../simulators/dingtalk.ts";

const MIRA = "0451";
const GROUP = "cidOps+/==";

const BY_WEBHOOK = { "rate-limit": { code: 130101 }, "server-error": { code: -1 }, refusal: { code: 430102 } };
const BY_API = {
  "rate-limit": { code: "send.too.fast" },
  "server-error": { code: "system.error", status: 500 },
  refusal: { code: "bot.forbidden.sendMessage" },
};

const simulating = (call, faults, options, settings) => (clock) => {
  const dt = dingtalkSimulator({ now: clock.now, resends: true, ...options });
  return {
    settings: { ...dt.settings, ...settings },
    secrets: [dt.settings.client_secret, "token-", "session-"],
    user: MIRA,
    say({ text, kind }) {
      const group = kind === "group" ? GROUP : undefined;
      return { chat: group ?? MIRA, message: dt.say({ group, text }) };
    },
    redeliver: ({ message }) => dt.deliver(message),
    retryNow: () => dt.stream.tick(60_000),
    sayMalformed(text) {
      dt.stream.raw(`{"data": ${text}`);
      dt.deliver({ msgId: { text }, text: { content: text } });
    },
    unacknowledged: dt.stream.unacknowledged,
    shown: (chat) => dt.messages(chat).map(({ text }) => text),
    sends: () => dt.callsTo(...SENDS).length,
    failSend: (fault) => dt.fail(call, faults[fault] ?? httpFaults[fault]),
    revoke: dt.revoke,
    down: dt.down,
    stop: dt.stop,
  };
};

const lacks = { echo: "a robot does not hear itself", retryAfter: "DingTalk names no wait" };

export default [
  {
    name: "DingTalk, answering by session webhook",
    receives: "listen",
    lacks: { ...lacks, sentIds: "a session webhook gives none", revocation: "a session webhook takes no credential" },
    simulate: simulating("sendBySession", BY_WEBHOOK),
  },
  {
    name: "DingTalk, answering by robot API and AI Card",
    receives: "listen",
    lacks,
    next: { "server-error": "unknown" },
    simulate: simulating("batchSend", BY_API, { sessionMs: -1 }, { card_template_id: TEMPLATE }),
  },
];
