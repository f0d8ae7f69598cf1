import { httpFaults } from "../../../kit/harness.ts";
import { qqSimulator } from "../../simulators/qq.ts";

const MIRA = "A1".repeat(16);
const MEMBER = "C3".repeat(16);
const GROUP = "F0".repeat(16);

const FAULTS = {
  ...httpFaults,
  "server-error": { status: 500, code: 50055001 },
  "gateway-page": { status: 502, html: true },
  refusal: { status: 400, code: 40034006 },
};

function simulate(mode, clock, rules = {}) {
  const qq = qqSimulator({ now: clock.now, ...rules });
  const event = '{"op":0,"t":"C2C_MSG_RECEIVE","d":{}}';
  const authentic = qq.signed(event);
  const withHeader = (name, value) => ({ ...authentic, headers: { ...authentic.headers, [name]: value } });
  return {
    settings: { ...qq.settings, mode },
    secrets: [qq.secret, "token-", "scene-token"],
    user: MIRA,
    say: ({ text, kind }) =>
      kind === "group"
        ? { ...qq.say({ from: MEMBER, group: GROUP, text }), sender: MEMBER }
        : qq.say({ from: MIRA, text }),
    redeliver: qq.redeliver,
    sayMalformed: (content) => qq.push({ t: "C2C_MESSAGE_CREATE", id: "bad", d: { id: 7, content, author: content } }),
    // The gateway learns what was stored from a heartbeat, which it may ask for at any time.
    unacknowledged() {
      qq.gateway.send({ op: 1 });
      return qq.gateway.unconfirmed().length + qq.undelivered();
    },
    retryNow: qq.retryWebhooks,
    shown: (chat) => qq.messages(chat).map(({ text }) => text),
    sends: () => qq.callsTo("messages").length,
    failSend: (fault) => qq.fail("messages", FAULTS[fault]),
    deliverTo: qq.deliverTo,
    requests: () => ({
      authentic,
      forged: [
        { body: event },
        { ...authentic, body: `${event} ` },
        withHeader("x-signature-ed25519", "0".repeat(128)),
        withHeader("x-signature-ed25519", authentic.headers["x-signature-ed25519"].slice(2)),
        withHeader("x-signature-timestamp", String(authentic.headers["x-signature-timestamp"] - 1)),
        qq.signed(event, String(Math.floor(clock.now() / 1000) - 301)),
      ],
    }),
    revoke: () => qq.revoke(),
    down: qq.down,
    stop: qq.stop,
  };
}

const next = { "gateway-page": "unknown" };
const lacks = { echo: "QQ does not send a bot its own messages", retryAfter: "QQ's rate limits name no wait" };

export default [
  { name: "QQ by gateway", lacks, next, receives: "listen", simulate: (clock) => simulate("gateway", clock) },
  {
    name: "QQ by webhook, receiving all of a group",
    lacks,
    next,
    receives: "webhook",
    simulate: (clock) => simulate("webhook", clock, { receiveAll: true }),
  },
];
