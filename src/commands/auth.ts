import * as z from "zod";
import type { Gateway } from "../gateway.ts";
import { notice, type Turn, type TurnResult } from "../turn/turn.ts";
import { command, type Family, NO_INPUT } from "./command.ts";

const MOST_LISTED = 5;

const byCode = {
  input: z.object({ code: z.string().min(1) }),
  usage: "CODE",
  fromWords: (words: string) => ({ code: words.normalize("NFKC").split(/\s/, 1)[0] }),
};

/** Authority comes from the account that sent the command or pressed the button, and from nothing that it says. */
export const auth: Family = {
  list: command({ description: "The requests that wait for a decision.", input: NO_INPUT, run: list }),
  grant: command({
    ...byCode,
    description: "Grant a request.",
    confirm: true,
    run: (gateway, turn, { code }) => decide(gateway, turn, code, true),
  }),
  deny: command({
    ...byCode,
    description: "Deny a request.",
    run: (gateway, turn, { code }) => decide(gateway, turn, code, false),
  }),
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
