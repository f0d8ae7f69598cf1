import { en } from "../../../src/notices/en.ts";
import { dingtalkSimulator, SENDS, TEMPLATE, UNPACED } from "../../../test/simulators/dingtalk.ts";
import { PART_SIZE } from "../plan.ts";

const MARK = `${en.possibleRepeat}\n\n`;
const CARD_MOMENTS = { createAndDeliver: "card delivered", streaming: "card streamed", instances: "card set" };

/**
 * DingTalk drops what is said while no socket is live, and may never repeat an unacknowledged message. Neither is
 * Turnpike's to prevent, so each new connection is offered again whatever was never acknowledged, and nothing else.
 */
function harnessFor({ reach, life }, options, settings, moments) {
  const dt = dingtalkSimulator(options);
  const unacknowledged = new Map();
  const lifeOf = new Map();
  const always = { times: Number.POSITIVE_INFINITY };

  for (const name of SENDS) dt.fail(name, "reset", { ...always, when: () => reach("send lost") });
  dt.stream.losesAck = () => reach("acknowledgement lost");
  dt.on("connected", () => {
    for (const message of unacknowledged.values()) dt.deliver(message);
  });
  dt.on("pushed", () => setImmediate(() => reach("message pushed")));
  dt.on("acknowledged", (data) => {
    unacknowledged.delete(JSON.parse(data).msgId);
    reach("acknowledged");
  });
  dt.on("shown", (message) => lifeOf.getOrInsert(message, life()));
  dt.on("applied", (name) => {
    const moment = SENDS.includes(name) ? "send applied" : CARD_MOMENTS[name];
    if (moment) reach(moment);
  });

  return {
    channel: { type: "dingtalk", ...dt.settings, ...UNPACED, max_bytes: PART_SIZE, monthly_calls: 0, ...settings },
    moments: ["message pushed", "acknowledged", "acknowledgement lost", "send lost", "send applied", ...moments],
    say({ chat, group, sender, text }) {
      const message = dt.say({ from: sender, group: group ? chat : undefined, text });
      unacknowledged.set(message.msgId, message);
    },
    unacknowledged: () => unacknowledged.size,
    chat: (chat) => ({
      // A card that was delivered just before a kill, and closed after it, has no words.
      shown: dt
        .messages(chat)
        .filter(({ via, text }) => via !== "card" || text !== "")
        .map((message) => ({
          text: message.text.replace(MARK, ""),
          marked: message.text.startsWith(MARK),
          life: lifeOf.get(message),
        })),
      draftsStay: "card_template_id" in settings,
      preview: dt.messages(chat).find(({ loading }) => loading)?.text,
    }),
    stop: dt.stop,
  };
}

/** Markdown by session webhook, as by default. */
export const dingtalk = (run) => harnessFor(run, {}, {}, []);

/** AI Cards, and the robot API for the rest. */
export const dingtalkCards = (run) =>
  harnessFor(run, { sessionMs: -1 }, { card_template_id: TEMPLATE, draft_seconds: 0.02 }, Object.values(CARD_MOMENTS));
