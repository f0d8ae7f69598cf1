import { en } from "../../../src/notices/en.ts";
import { larkSimulator } from "../../../test/simulators/lark.ts";
import { PART_SIZE } from "../plan.ts";
import { WEBHOOK_MOMENTS, webhookFront } from "./front.ts";

const MARK = `${en.possibleRepeat}\n`;
const MOMENT_OF = {
  createCard: "card created",
  send: "send applied",
  streamCard: "card updated",
  replaceCard: "card finished",
};

const idOf = (chat) => (Number(chat) < 0 ? `oc_${chat}` : `ou_${chat}`);

/**
 * Lark gives up on an event after four retries, and may keep none for a bot that is offline. This platform keeps each
 * until it is acknowledged, so whatever is lost here was lost by Turnpike.
 */
function lark({ reach, life }, options) {
  const simulator = larkSimulator({ endlessRetryMs: 5, records: false, ...options });
  const lifeOf = new Map();
  simulator.fail("send", "reset", { times: Number.POSITIVE_INFINITY, when: () => reach("send lost") });
  simulator.onShown(({ id }) => lifeOf.set(id, life()));
  simulator.onCall(({ name }) => name in MOMENT_OF && reach(MOMENT_OF[name]));

  const harness = {
    channel: {
      type: "lark",
      ...simulator.settings,
      max_bytes: PART_SIZE,
      monthly_calls: 0,
      draft_seconds: 0.02,
      chat_sends_per_second: 1000,
      bot_sends_per_second: 5000,
    },
    moments: [...WEBHOOK_MOMENTS, "send lost", ...Object.values(MOMENT_OF)],
    say: ({ chat, group, sender, text }) =>
      void simulator.say({ from: idOf(sender), text, ...(group && { group: idOf(chat), mention: true }) }),
    unacknowledged: simulator.events.pending,
    chat(chat) {
      const messages = simulator.messages(idOf(chat));
      const isMarked = ({ text }) => text.startsWith(MARK);
      // A card whose id a kill kept from being stored cannot be finished, and what follows it must then be marked.
      const open = messages.find((message, index) => message.streaming && !messages.slice(index).some(isMarked));
      return {
        shown: messages.map((message) => ({
          text: message.text.replace(MARK, "").trim(),
          marked: isMarked(message),
          life: lifeOf.get(message.id),
          key: message.uuid,
        })),
        draftsStay: true,
        preview: open?.text,
      };
    },
    stop: simulator.stop,
  };
  return { simulator, harness };
}

export const larkSocket = (run) => lark(run, { onMoment: run.reach }).harness;

export function larkWebhook(run) {
  const { simulator, harness } = lark(run);
  const front = webhookFront(run);
  simulator.events.deliverTo(`${front.url}/channels/lark/main/webhook`, { check: false });
  return {
    ...harness,
    channel: { ...harness.channel, mode: "webhook", encrypt_key: simulator.encryptKey },
    stop() {
      harness.stop();
      front.stop();
    },
  };
}
