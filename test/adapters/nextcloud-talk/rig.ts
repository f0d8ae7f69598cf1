import { nextcloudTalk } from "../../../adapters/nextcloud-talk/definition.ts";
import { adapterRig, fakeClock } from "../../../kit/index.ts";
import { nextcloudTalkSimulator } from "../../simulators/nextcloud-talk.ts";

export const ROOM = "k7m2p9qa";
export const OTHER_ROOM = "w3x8n5rb";
export const inRoom = (chat = ROOM, thread?) => ({ conversation: { chat, thread, kind: "group" } });

/** `account: true` gives the channel the simulator's account. */
export async function talkRig(keep, { account, ...settings } = {}, options = {}) {
  const clock = fakeClock();
  const talk = keep(nextcloudTalkSimulator({ now: clock.now, ...options }));
  const given = { base_url: talk.url, secret: talk.secret, ...(account && talk.account), ...settings };
  const rig = keep(await adapterRig(nextcloudTalk, given, { clock }));
  talk.deliverTo(rig.url);
  talk.room(ROOM);
  async function hear(message) {
    await talk.say(message).status;
    return rig.events.splice(0)[0];
  }
  return { talk, rig, clock, adapter: rig.adapter, hear };
}
