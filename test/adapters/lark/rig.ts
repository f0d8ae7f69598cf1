import { lark as definition } from "../../../adapters/lark/definition.ts";
import { adapterRig, fakeClock, never, outgoing } from "../../../kit/index.ts";
import { larkSimulator } from "../../simulators/lark.ts";

export { definition };
export const MIRA = "ou_mira";
export const GROUP = "oc_ops";
export const TO_MIRA = { conversation: { chat: MIRA, kind: "private" } };

export async function larkRig(keep, { settings, storage, fetch, ...options } = {}) {
  const clock = fakeClock();
  const lark = keep(larkSimulator({ now: clock.now, ...options }));
  const webhook = settings?.mode === "webhook" && { encrypt_key: lark.encryptKey };
  const build = async () =>
    keep(await adapterRig(definition, { ...lark.settings, ...webhook, ...settings }, { clock, storage, fetch }));
  const rig = await build();
  return {
    ...{ lark, rig, clock, build, adapter: rig.adapter },
    send: (text, fields?, to = TO_MIRA) => rig.adapter.send(to, outgoing(text, fields), never),
    async connect() {
      const connection = rig.connect();
      await connection.ready();
      return connection;
    },
  };
}
