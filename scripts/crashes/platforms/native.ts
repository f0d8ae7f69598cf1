import { nativeSimulator } from "../../../test/simulators/native.ts";
import { PART_SIZE } from "../plan.ts";
import { WEBHOOK_MOMENTS, webhookFront } from "./front.ts";

export function native(run) {
  const { reach, life } = run;
  const peer = nativeSimulator();
  const front = webhookFront(run);
  const received = [];
  const lanes = new Map();
  let unacknowledged = 0;
  let stopped = false;

  // The simulator's own list drops repeats, which are what is to be judged here.
  function isLost({ id, chat, text, possible_repeat }) {
    if (reach("send lost")) return true;
    received.push({ chat, key: id, text: text.trim(), marked: possible_repeat, life: life() });
    reach("send applied");
    return false;
  }
  peer.fail("reset", { times: Number.POSITIVE_INFINITY, when: isLost });

  async function offer(body) {
    const id = crypto.randomUUID();
    const post = () => peer.post(`${front.url}/channels/native/main/webhook`, body, { id }).catch(() => undefined);
    while (!stopped && (await post())?.status !== 202) await Bun.sleep(10);
    unacknowledged--;
  }

  return {
    channel: { type: "native", secret: peer.secret, reply_url: peer.replyUrl, max_characters: PART_SIZE },
    moments: [...WEBHOOK_MOMENTS, "send lost", "send applied"],
    say({ chat, group, sender, text }) {
      const body = { chat, sender: { id: sender }, text, chat_type: group ? "group" : "private", mentions_bot: group };
      unacknowledged++;
      lanes.set(
        chat,
        Promise.resolve(lanes.get(chat)).then(() => offer(body)),
      );
    },
    unacknowledged: () => unacknowledged,
    chat: (id) => ({ shown: received.filter(({ chat }) => chat === id) }),
    stop() {
      stopped = true;
      peer.stop();
      front.stop();
    },
  };
}
