import { dingtalk } from "../../../adapters/dingtalk/definition.ts";
import { adapterRig, until } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { dingtalkSimulator } from "../../simulators/dingtalk.ts";

export const MIRA = "0451";
export const GROUP = "cidOps+/==";

/**
 * A connected adapter. `hear` says something, and gives its event with the destination of an answer.
 * A request to any address but the simulator's never leaves: `elsewhere` answers it.
 */
export async function dingtalkRig(keep, settings = {}, simulator = {}, elsewhere = () => Response.error()) {
  const dt = keep(dingtalkSimulator({ now: () => rig.clock.now(), ...simulator }));
  const direct = channelFetch("");
  const fetch = async (url, init) => (url.startsWith(`${dt.settings.api_url}/`) ? direct(url, init) : elsewhere(url));
  const rig = keep(await adapterRig(dingtalk, { ...dt.settings, ...settings }, { fetch }));
  const connection = rig.connect();
  await connection.ready();
  await until(dt.stream.ready);
  async function hear(fields = { text: "hi" }) {
    const message = dt.say(fields);
    const [event] = await rig.take();
    return { message, event, to: { conversation: event.conversation, inReplyTo: event } };
  }
  return { dt, rig, adapter: rig.adapter, connection, hear };
}
