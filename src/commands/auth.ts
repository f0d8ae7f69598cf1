import type { Gateway } from "../gateway.ts";
import { notice, type Turn, type TurnResult } from "../turn/turn.ts";
import type { Command } from "./command.ts";

const MOST_LISTED = 5;

/** Authority comes from the account that sent the command or pressed the button, and from nothing that it says. */
export const auth: Command = {
  run(gateway, turn, argument) {
    const [verb = "list", code] = argument.normalize("NFKC").toLowerCase().split(/\s+/).filter(Boolean);
    if (verb === "list") return list(gateway, turn);
    if ((verb !== "grant" && verb !== "deny") || !code) return notice(turn.notices.approval.usage);
    return decide(gateway, turn, code, verb === "grant");
  },
};

function list({ approvals }: Gateway, { actor, address, notices }: Turn): TurnResult {
  // A request made in another chat is shown only to an admin, in private.
  const all = actor.admin && address.conversation.kind === "private";
  const open = approvals
    .pending(address.channel.name)
    .filter(({ conversation }) => all || conversation === address.conversation.id)
    .filter(({ request }) => actor.admin || request.sender.id === actor.id);
  if (open.length === 0) return notice(notices.approval.none);
  return { outcome: "replied", replies: open.slice(0, MOST_LISTED).map((approval) => approvals.question(approval)) };
}

function decide({ approvals, callers }: Gateway, turn: Turn, code: string, grant: boolean): TurnResult {
  const { channel, conversation } = turn.address;
  const say = turn.notices.approval;
  const approval = approvals.byCode(channel.name, code);
  const deniesOwn = !grant && approval?.request.sender.id === turn.actor.id;
  if (!turn.actor.admin && !deniesOwn) return { ...notice(turn.notices.adminsOnly), reason: "admins-only" };
  if (!approval) return notice(say.unknown);

  const askerGone = !approvals.askerHasAccess(approval);
  const state = grant && !askerGone ? "granted" : "denied";
  const decision = approvals.decide(approval, state, turn);
  if (!decision) return notice(say.alreadyDecided);
  const write = (): void => {
    const child = decision();
    // A terminal, or a script with no reply_url, has no other way to get the answer.
    if (child !== undefined && approval.conversation === conversation.id) callers.waitOn(turn.id, child);
  };
  return { ...notice(say[grant && askerGone ? "askerGone" : state](approval.tool)), write };
}
