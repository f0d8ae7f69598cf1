import { en } from "../../../src/notices/en.ts";
import { qqSimulator } from "../../../test/simulators/qq.ts";
import { PART_SIZE } from "../plan.ts";
import { WEBHOOK_MOMENTS, webhookFront } from "./front.ts";

// Under an allowance, each part leaves this much more room, to say that more is waiting.
const SECOND_MARK = 80;

/** Long answers outrun their replies, so numbered and proactive sends are both killed. */
function qqOn({ reach, life }, rules = {}) {
  const qq = qqSimulator({ proactive: true, ...rules });
  const lifeOf = new Map();
  qq.fail("messages", "reset", { times: Number.POSITIVE_INFINITY, when: () => reach("send lost") });
  qq.onShown((_chat, message) => {
    const opens = !lifeOf.has(message);
    lifeOf.getOrInsert(message, life());
    if (message.format !== "stream") reach("send applied");
    else reach(opens ? "stream opened" : message.open ? "stream continued" : "stream closed");
  });

  // A stream cannot be taken back. One that was closed as broken off passes for no answer, and is not judged as one.
  const isBrokenOff = ({ format, open, text }) => format === "stream" && !open && text.endsWith("…");
  const harness = {
    channel: {
      type: "qq",
      ...qq.settings,
      max_characters: PART_SIZE + SECOND_MARK,
      bot_sends_per_second: 5000,
      draft_seconds: 0.02,
    },
    moments: ["send lost", "send applied", "stream opened", "stream continued", "stream closed"],
    chat: (chat) => ({
      shown: qq
        .messages(chat)
        .filter((message) => !isBrokenOff(message))
        .map((message) => ({
          text: message.text.replace(en.possibleRepeat, "").trim(),
          marked: message.text.startsWith(en.possibleRepeat),
          life: lifeOf.get(message),
        })),
      draftsStay: Number(chat) > 0,
    }),
    stop: qq.stop,
  };
  const compose = ({ chat, group, sender, text }) =>
    qq.say({ from: sender, group: group ? chat : undefined, text, send: false }).event;
  return { qq, harness, compose };
}

/**
 * QQ drops what is said before a bot has its first session, so users wait until the bot shows that it has stored one.
 * From then on that session can always be resumed, and whatever goes missing is Turnpike's doing.
 */
export function qqGateway(run) {
  const { qq, harness, compose } = qqOn(run, { heartbeatMs: 10, gatewayCallsAMinute: 1000 });
  const early = [];
  let hasSession = false;
  function push(event) {
    qq.push(event);
    setImmediate(() => run.reach("event pushed"));
  }
  qq.gateway.onFrame(({ op, d }) => {
    hasSession ||= op === 1 && d !== null;
    if (hasSession) for (const event of early.splice(0)) push(event);
    if (op === 6) setImmediate(() => run.reach("resumed"));
  });
  return {
    ...harness,
    moments: ["event pushed", "resumed", ...harness.moments],
    say: (message) => void (hasSession ? push(compose(message)) : early.push(compose(message))),
    unacknowledged: () => early.length + qq.gateway.unconfirmed().length,
  };
}

/** QQ gives up after three retries. Here it goes on until it is acknowledged, so only Turnpike can lose a message. */
export function qqWebhook(run) {
  const { qq, harness, compose } = qqOn(run);
  const front = webhookFront(run);
  const lanes = new Map();
  let unacknowledged = 0;
  let stopped = false;

  async function offer(event) {
    const post = () =>
      fetch(`${front.url}/channels/qq/main/webhook`, qq.signed(JSON.stringify({ op: 0, ...event })))
        .then((response) => response.json())
        .catch(() => undefined);
    while (!stopped && (await post())?.op !== 12) await Bun.sleep(10);
    unacknowledged--;
  }

  return {
    ...harness,
    channel: { ...harness.channel, mode: "webhook" },
    moments: [...WEBHOOK_MOMENTS, ...harness.moments],
    say(message) {
      const event = compose(message);
      unacknowledged++;
      const next = Promise.resolve(lanes.get(message.chat)).then(() => offer(event));
      lanes.set(message.chat, next);
    },
    unacknowledged: () => unacknowledged,
    stop() {
      stopped = true;
      harness.stop();
      front.stop();
    },
  };
}
