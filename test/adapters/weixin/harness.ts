import assert from "node:assert/strict";
import { httpFaults } from "../../../kit/harness.ts";
import { MIRA, weixinSimulator } from "../../simulators/weixin.ts";

const faults = { ...httpFaults, refusal: { json: { ret: -2, errmsg: "prepare failed" } } };

function simulate(clock, switches) {
  const wx = weixinSimulator({ now: clock.now, ...switches });
  return {
    settings: { ...wx.settings, max_characters: wx.switches.textLimit },
    secrets: [wx.settings.token],
    user: MIRA,
    say: ({ text }) => ({ ...wx.say({ text }), chat: MIRA }),
    redeliver: (said) => wx.redeliver(said, switches.copies),
    sayMalformed: (text) => wx.push({ from_user_id: MIRA, item_list: text }),
    unacknowledged: wx.pending,
    shown: (chat) => wx.messages(chat).map(({ text }) => text),
    sends: () => wx.callsTo("sendmessage").length,
    failSend: (fault) => wx.fail("sendmessage", faults[fault]),
    revoke: wx.revoke,
    down: wx.down,
    stop() {
      wx.stop();
      assert.deepEqual(wx.violations, []);
    },
  };
}

const harness = {
  receives: "listen",
  lacks: {
    groups: "a bot cannot be put in a group",
    senderNames: "WeChat gives only an id",
    echo: "a bot's own messages are not delivered to it",
  },
  next: { "server-error": "unknown", "gateway-page": "unknown", refusal: "hold" },
};

const otherwise = {
  cursor: "replays",
  copies: "new",
  dropsRepeatedClientId: true,
  deadTokenField: "ret",
  startChecksToken: false,
  fullUrls: false,
  textLimit: 4000,
};

export default [
  { ...harness, name: "WeChat", simulate: (clock) => simulate(clock, {}) },
  {
    ...harness,
    name: "WeChat with the disputed points the other way",
    simulate: (clock) => simulate(clock, otherwise),
  },
];
