import { en } from "../../../src/notices/en.ts";
import { telegramSimulator } from "../../../test/simulators/telegram.ts";
import { PART_SIZE } from "../plan.ts";
import { WEBHOOK_MOMENTS, webhookFront } from "./front.ts";

const MARK = `${en.possibleRepeat}\n\n`;
const MOMENT_OF = { sendMessage: "send applied", editMessageText: "edit applied", sendMessageDraft: "preview shown" };

function telegram({ reach, life }) {
  const tg = telegramSimulator({ webhookRetryMs: 2 });
  const lifeOf = new Map();
  tg.fail("sendMessage", "reset", { times: Number.POSITIVE_INFINITY, when: () => reach("send lost") });
  tg.onCall(({ method, params }) => {
    if (method === "sendMessage")
      lifeOf.getOrInsert(`${params.chat_id} ${tg.messages(params.chat_id).at(-1)?.id}`, life());
    // A group's draft is a message like any other, and a kill here leaves it with no stored id.
    if (method === "sendMessage" && params.reply_parameters) reach("group answer opened");
    if (method in MOMENT_OF) reach(MOMENT_OF[method]);
  });

  const harness = {
    channel: {
      type: "telegram",
      token: tg.token,
      api_url: tg.url,
      max_characters: PART_SIZE,
      chat_sends_per_minute: 60_000,
      group_sends_per_minute: 60_000,
      bot_sends_per_second: 5000,
      chat_draft_seconds: 0.02,
      group_draft_seconds: 0.02,
    },
    moments: ["send lost", "group answer opened", ...Object.values(MOMENT_OF)],
    say: ({ chat, group, sender, text }) => void tg.say({ from: sender, chat, text, mention: group }),
    unacknowledged: tg.pending,
    chat: (chat) => ({
      shown: tg.messages(chat).map(({ id, text }) => ({
        text: text.replace(MARK, ""),
        marked: text.startsWith(MARK),
        life: lifeOf.get(`${chat} ${id}`),
      })),
      draftsStay: Number(chat) < 0,
      preview: tg.draft(chat)?.text,
    }),
    stop: tg.stop,
  };
  return { tg, harness };
}

export function telegramPoll(run) {
  const { tg, harness } = telegram(run);
  const acknowledges = ({ offset }) => offset !== undefined;
  const lost = (params) => acknowledges(params) && run.reach("acknowledgement lost");
  tg.fail("getUpdates", "reset", { times: Number.POSITIVE_INFINITY, when: lost });
  const answered = () => setImmediate(() => run.reach("poll answered"));
  tg.onCall(({ method, params }) => {
    if (method !== "getUpdates") return;
    if (acknowledges(params)) run.reach("acknowledged");
    if (tg.pending() > 0) answered();
  });
  return {
    ...harness,
    moments: ["poll answered", "acknowledged", "acknowledgement lost", ...harness.moments],
    say(message) {
      if (tg.polling()) answered();
      harness.say(message);
    },
  };
}

export function telegramWebhook(run) {
  const { harness } = telegram(run);
  const front = webhookFront(run);
  return {
    ...harness,
    channel: { ...harness.channel, mode: "webhook", public_url: front.url, webhook_secret: crypto.randomUUID() },
    moments: [...WEBHOOK_MOMENTS, ...harness.moments],
    stop() {
      harness.stop();
      front.stop();
    },
  };
}
