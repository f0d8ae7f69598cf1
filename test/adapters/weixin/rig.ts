import { afterEach, expect } from "bun:test";
import { weixin } from "../../../adapters/weixin/definition.ts";
import { adapterRig, stoppedAfterEach } from "../../../kit/index.ts";
import { weixinSimulator } from "../../simulators/weixin.ts";

/** Call once in a file. Every test then also fails on a request that the real server might have dropped in silence. */
export function weixinRigs() {
  const keep = stoppedAfterEach();
  const simulators = [];
  afterEach(() => expect(simulators.splice(0).flatMap(({ violations }) => violations)).toEqual([]));

  function simulate(switches?) {
    simulators.push(keep(weixinSimulator(switches)));
    return simulators.at(-1);
  }

  async function build({ switches, settings, wx = simulate(switches), ...options } = {}) {
    const rig = keep(await adapterRig(weixin, { ...wx.settings, ...settings }, options));
    return { wx, rig, adapter: rig.adapter };
  }

  /** Connected, with `hear` to have the user say something and get its event. */
  async function connected(options?) {
    const { wx, rig, adapter } = await build(options);
    const connection = rig.connect();
    await connection.ready();
    async function hear(message = { text: "hi" }) {
      wx.say(message);
      return (await rig.take())[0];
    }
    return { wx, rig, adapter, connection, hear };
  }
  return { keep, simulate, build, connected };
}

export const answering = ({ conversation, id, replyContext }, sequence = 1) => ({
  conversation,
  inReplyTo: { id, replyContext },
  sequence,
});
