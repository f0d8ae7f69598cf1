import type { Gateway } from "../gateway.ts";
import { messageOf } from "../runtime/errors.ts";
import { failure, notice, type Turn, type TurnResult } from "../turn/turn.ts";

/** Makes the sender of a correct code an admin. The config is the only record of access, so that is an edit. */
export async function claimAdmin({ liveConfig }: Gateway, { address, actor, notices }: Turn): Promise<TurnResult> {
  const { channel } = address;
  try {
    await liveConfig.addAdmin(channel.name, actor.id);
  } catch (error) {
    const line = `admins = [${JSON.stringify(actor.id)}]`;
    return failure("config-not-edited", notices.claimByHand(channel.name, line), `${messageOf(error)} Add: ${line}`);
  }
  channel.log.info("the first admin was claimed", { account: actor.id });
  return notice(notices.claimed);
}
