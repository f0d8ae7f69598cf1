import { en } from "../../../src/notices/en.ts";
import { weixinSimulator } from "../../../test/simulators/weixin.ts";
import { PART_SIZE } from "../plan.ts";

const MARK = `${en.possibleRepeat}\n\n`;
// The plan asks many things in a row, and what is held for want of an allowance is not this test's subject.
const SENDS = 1000;

/** WeChat has no groups, so each of the plan's chats is a person of its own. */
export function weixin({ reach, life }) {
  const wx = weixinSimulator({ anyUser: true, keepsCalls: false, sends: SENDS });
  const shown = new Map();
  const always = (when) => ({ times: Number.POSITIVE_INFINITY, when });
  const acknowledges = ({ get_updates_buf }) => get_updates_buf !== "";

  // WeChat forgets a message as it hands it out, so a kill before the commit loses it, and the person asks again.
  // That is granted only if no poll ever carried the cursor behind the message. After that, a loss is Turnpike's.
  // A message that was stored without its cursor would be answered twice, and be caught as well.
  wx.on("lost", ({ from_user_id, item_list }) => wx.say({ from: from_user_id, items: item_list }));
  wx.on("handedOut", () => setImmediate(() => reach("poll answered")));
  wx.on("call", (name, params) => name === "getupdates" && acknowledges(params) && reach("next poll"));
  wx.on("shown", (user, { source, clientId }) => {
    const message = { text: source.replace(MARK, ""), marked: source.startsWith(MARK), key: clientId, life: life() };
    shown.getOrInsert(user, []).push(message);
    reach("send applied");
  });
  wx.fail(
    "sendmessage",
    "reset",
    always(() => reach("send lost")),
  );

  return {
    channel: {
      type: "weixin",
      ...wx.settings,
      // Under an allowance, each part leaves room for the note that more is waiting.
      max_characters: PART_SIZE + 80,
      reply_sends: SENDS,
      sends_per_minute: 60_000,
    },
    moments: ["poll answered", "next poll", "send lost", "send applied"],
    say: ({ chat, text }) => void wx.say({ from: chat, text }),
    unacknowledged: wx.pending,
    chat: (chat) => ({ shown: shown.get(chat) ?? [] }),
    stop: wx.stop,
  };
}
