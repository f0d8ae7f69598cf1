import { qq as definition } from "../../../adapters/qq/definition.ts";
import { adapterRig, fakeClock, never, outgoing } from "../../../kit/index.ts";
import { qqSimulator } from "../../simulators/qq.ts";

export { definition };
export const MIRA = "A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1A1";
/** Mira's id in the group. */
export const MEMBER = "C3C3C3C3C3C3C3C3C3C3C3C3C3C3C3C3";
export const GROUP = "F0F0F0F0F0F0F0F0F0F0F0F0F0F0F0F0";
export const ALWAYS = { times: Number.POSITIVE_INFINITY };

export async function qqRig(keep, { settings, rules, clock = fakeClock(), ...options } = {}) {
  const qq = keep(qqSimulator({ now: clock.now, ...rules }));
  const rig = keep(await adapterRig(definition, { ...qq.settings, ...settings }, { clock, ...options }));
  const { adapter } = rig;

  /** Someone writes, with no connection involved. Gives the destination of the reply with that number. */
  function asked(group?) {
    const { event } = qq.say({ from: group ? MEMBER : MIRA, group, text: "hi", send: false });
    const [{ conversation, id, replyContext }] = adapter.translate({ op: 0, ...event });
    return (sequence = 1) => ({ conversation, inReplyTo: { id, replyContext }, sequence });
  }
  const send = (to, text, fields?) => adapter.send(to, outgoing(text, fields), never);
  return { qq, rig, adapter, clock, asked, send };
}
