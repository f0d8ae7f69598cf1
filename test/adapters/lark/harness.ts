import { httpFaults } from "../../../kit/harness.ts";
import { larkSimulator } from "../../simulators/lark.ts";
import { sealed } from "../../simulators/lark-events.ts";

const MIRA = "ou_mira";
const GROUP = "oc_ops";

const FAULTS = {
  ...httpFaults,
  "rate-limit": { status: 429, code: 99991400, retryAfter: 30 },
  "server-error": { status: 500, code: 2200 },
  refusal: { code: 230013 },
};

function requests(lark) {
  const event = lark.envelope("im.message.message_read_v1", {});
  const authentic = sealed(event, lark.encryptKey);
  const withHeader = (name, value) => ({ ...authentic, headers: { ...authentic.headers, [name]: value } });
  const forged = [
    sealed(event, "another key"),
    sealed(event, lark.encryptKey, { signed: false }),
    { ...authentic, body: `${authentic.body} ` },
    withHeader("x-lark-request-timestamp", "1"),
    withHeader("x-lark-request-nonce", "other"),
    withHeader("x-lark-signature", ""),
    { body: JSON.stringify(event) },
  ];
  return { authentic, forged };
}

const simulate = (mode) => (clock) => {
  const lark = larkSimulator({ now: clock.now });
  return {
    settings: { ...lark.settings, mode, encrypt_key: lark.encryptKey },
    secrets: [lark.appSecret, lark.encryptKey, "t-simulated-", "ticket-"],
    user: MIRA,
    say({ text, kind }) {
      const message = lark.say({ from: MIRA, text, ...(kind === "group" && { group: GROUP, mention: true }) });
      return { id: message.id, chat: kind === "group" ? GROUP : MIRA };
    },
    redeliver: ({ id }) => lark.deliver(lark.message(id)),
    sayMalformed: (words) =>
      lark.events.push(lark.envelope("im.message.receive_v1", { sender: words, message: words })),
    unacknowledged: lark.events.pending,
    retryNow: () => lark.events.retry(true),
    shown: lark.texts,
    sends: () => lark.callsTo("send").length,
    failSend: (fault) => lark.fail("send", FAULTS[fault]),
    deliverTo: lark.events.deliverTo,
    requests: () => requests(lark),
    revoke: lark.revoke,
    down: lark.down,
    stop: lark.stop,
  };
};

const lacks = { senderNames: "events carry only the sender's ids", echo: "the bot's messages are not pushed to it" };

export default [
  { name: "Lark by long connection", lacks, receives: "listen", simulate: simulate("socket") },
  { name: "Lark by webhook", lacks, receives: "webhook", simulate: simulate("webhook") },
];
