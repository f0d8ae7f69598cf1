import { en } from "../../../src/notices/en.ts";
import { nextcloudTalkSimulator, tokenFor, visible } from "../../../test/simulators/nextcloud-talk.ts";
import { PART_SIZE } from "../plan.ts";
import { WEBHOOK_MOMENTS, webhookFront } from "./front.ts";

const MARK = `${en.possibleRepeat}\n`;

/**
 * Talk offers a message once, so one that gets no 200 is lost by Talk. The harness repeats such a request itself, and
 * only such a one: every message is then acknowledged once, and any that goes unanswered was lost by Turnpike.
 */
export function nextcloudTalk(run) {
  const { reach, life } = run;
  const talk = nextcloudTalkSimulator();
  const front = webhookFront(run);
  const lifeOf = new Map();
  const lanes = new Map();
  let unacknowledged = 0;
  let stopped = false;

  talk.deliverTo(`${front.url}/channels/nextcloud-talk/main/webhook`);
  talk.fail("message", "reset", { times: Number.POSITIVE_INFINITY, when: () => reach("send lost") });
  talk.onReply((_, message) => {
    lifeOf.set(message, life());
    reach("send applied");
  });

  async function offer(message) {
    const { request, status } = talk.say(message);
    for (let last = await status; last !== 200 && !stopped; last = await talk.post(request)) await Bun.sleep(10);
    unacknowledged--;
  }

  return {
    channel: { type: "nextcloud-talk", base_url: talk.url, secret: talk.secret, max_characters: PART_SIZE },
    moments: [...WEBHOOK_MOMENTS, "send lost", "send applied"],
    say({ chat, sender, text }) {
      const message = { chat: tokenFor(chat), from: `users/${sender}`, text: `@Turnpike ${text}` };
      unacknowledged++;
      lanes.set(
        chat,
        Promise.resolve(lanes.get(chat)).then(() => offer(message)),
      );
    },
    unacknowledged: () => unacknowledged,
    chat: (id) => ({
      shown: talk.replies(tokenFor(id)).map((message) => {
        const text = visible(message.text);
        return { text: text.replace(MARK, ""), marked: text.startsWith(MARK), life: lifeOf.get(message) };
      }),
    }),
    stop() {
      stopped = true;
      talk.stop();
      front.stop();
    },
  };
}
