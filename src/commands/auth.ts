import { notice } from "../turn/turn.ts";
import type { Command } from "./command.ts";

const MOST_LISTED = 5;

/** Authority comes from the account that sent the command or pressed the button, and from nothing that it says. */
export const auth: Command = {
  run({ approvals }, turn, argument) {
    const { actor, address, notices } = turn;
    const say = notices.approval;
    const [verb = "list", code] = argument.toLowerCase().split(/\s+/).filter(Boolean);
    if (verb === "list") {
      // A request made in another chat is shown only to an admin, in private.
      const all = actor.admin && address.conversation.kind === "private";
      const open = approvals
        .pending(address.channel.name)
        .filter(
          ({ conversation, request }) =>
            all || (conversation === address.conversation.id && (actor.admin || request.sender.id === actor.id)),
        );
      if (open.length === 0) return notice(say.none);
      return {
        outcome: "replied",
        replies: open.slice(0, MOST_LISTED).map((approval) => approvals.question(approval)),
      };
    }
    if ((verb !== "grant" && verb !== "deny") || !code) return notice(say.usage);
    if (!actor.admin) return { ...notice(notices.adminsOnly), reason: "admins-only" };
    const approval = approvals.byCode(address.channel.name, code);
    if (!approval) return notice(say.unknown);
    const state = verb === "grant" ? "granted" : "denied";
    const decision = approvals.decide(approval, state, turn);
    return decision ? { ...notice(say[state](approval.tool)), write: decision } : notice(say.alreadyDecided);
  },
};
