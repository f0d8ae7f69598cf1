import type { Gateway } from "../gateway.ts";
import { lastPrivateConversation } from "../inbox/conversations.ts";
import { adminAddresses, privateAddress } from "../outbox/alerts.ts";
import type { Address } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { findAccount, touchAccount } from "../people/accounts.ts";
import { MINUTE } from "../runtime/clock.ts";
import { randomCode } from "../runtime/codes.ts";
import { newestId } from "../store/slices.ts";
import { addReceipt } from "../tools/journal.ts";
import { type LinkedTurn, NO_ACCOUNT } from "../turn/turn.ts";
import { privateLink } from "./places.ts";
import { questionOf } from "./questions.ts";
import { type AuthRequest, insertRequest, OPEN, type RequestKind, selectRequests } from "./records.ts";
import { queueChild } from "./resuming.ts";

/** Whose credential a call needs. */
export interface Need {
  server: string;
  subject: { channel: string; sender: string };
  /** The subject is the actor. */
  own: boolean;
  /** The credential is there, so the call waits only to be taken out of the group. */
  met: boolean;
}

/** A call that cannot run yet. */
export interface AskedCall extends Pick<AuthRequest, "kind" | "tool" | "call" | "input" | "workspace"> {
  need?: Need;
  effect?: string;
  /** What the actor wrote in a group, for the agent to know when it answers in private. */
  words?: string;
}

/** What the turn's chat is to be told, and the write that stores the request and takes it to whoever decides. */
export interface Draft {
  code: string;
  reply: Reply;
  write(): void;
}

const CODE_LENGTH = 6;
const TICKET_LENGTH = 32;

export function isPerson({ actor }: LinkedTurn): boolean {
  return actor.role === undefined && actor.account !== NO_ACCOUNT;
}

/** Why nobody can be asked, in words for a model. */
export function obstacleToAsking({ store, clock }: Gateway, turn: LinkedTurn, kind: RequestKind): string | undefined {
  const { address, actor, config } = turn;
  if (kind === "approval" && address.channel.config.admins.length === 0) return "this channel has no admin";
  if (kind === "confirmation" && !isPerson(turn)) return "the sender is not one known person";
  const sql = `SELECT count(*) AS open FROM approvals WHERE ${OPEN} AND expires_at > ? AND requester = ?`;
  const open = store.get<{ open: number }>(sql, clock.now(), actor.account)?.open ?? 0;
  return open >= config.tools.max_open_requests ? "this user has too many requests waiting for one" : undefined;
}

export function draftRequest(
  gateway: Gateway,
  turn: LinkedTurn,
  asked: AskedCall,
  sequel: AuthRequest["sequel"],
): Draft {
  const { store, outbox } = gateway;
  const { need } = asked;
  const request = recordOf(gateway, turn, asked, sequel);
  const silent = need?.met === true || (sequel === "child" && wasJustAsked(gateway, request));
  const question = questionOf(gateway, request);
  const { reply = question, elsewhere } = routeOf(gateway, turn, request, need, silent);
  // A long question goes in several parts.
  const post = (address: Address): number[] => {
    const last = newestId(store, "deliveries");
    outbox.post(address, [question]);
    return store.all<{ id: number }>("SELECT id FROM deliveries WHERE id > ?", last).map(({ id }) => id);
  };
  const write = (): void => {
    const { channel, conversation } = turn.address;
    const moves = need?.own && conversation.kind === "group";
    const stored: AuthRequest = {
      ...request,
      // An owner may never have written to the bot.
      subject: need ? touchAccount(gateway, need.subject.channel, { id: need.subject.sender }) : request.subject,
      answer_in: (moves && privateAddress(gateway, channel, turn.actor.id)?.conversation.id) || null,
      deliveries: silent ? null : (elsewhere?.() ?? []).flatMap(post),
    };
    if (sequel !== "none") addReceipt(gateway, turn.id, asked, "asked", request.code);
    insertRequest(store, stored);
    if (need?.met) queueChild(gateway, stored);
    else store.afterCommit(() => gateway.approvals.watchExpiry());
  };
  return { code: request.code, reply, write };
}

function recordOf(
  { store, clock }: Gateway,
  turn: LinkedTurn,
  { need, words, effect, kind, tool, call, input, workspace }: AskedCall,
  sequel: AuthRequest["sequel"],
): AuthRequest {
  const { address, actor, config } = turn;
  const { event } = turn.messages.at(-1) ?? turn.messages[0];
  const owner = need && findAccount(store, need.subject.channel, need.subject.sender)?.id;
  return {
    ...{ kind, tool, call, input, workspace, sequel },
    code: randomCode(CODE_LENGTH),
    channel: address.channel.name,
    conversation: address.conversation.id,
    answer_in: null,
    turn: turn.id,
    agent: turn.agent,
    request: { ...event, parts: words ? [{ type: "text", text: words }] : [], quote: undefined },
    requester: actor.account,
    subject: kind === "confirmation" ? actor.account : (owner ?? null),
    server: need?.server ?? null,
    ticket: need && config.mcp.get(need.server)?.sign_in === "oauth" ? randomCode(TICKET_LENGTH) : null,
    effect: effect ?? null,
    deliveries: null,
    shown_in: [],
    state: "pending",
    ...{ decided_by: null, resume: null, resume_at: null, child: null },
    created_at: clock.now(),
    expires_at: clock.now() + Math.round(config.tools.approval_minutes * MINUTE),
  };
}

/** The same question has been delivered within the throttle: for one credential, or for one call that still waits. */
function wasJustAsked({ store, clock, config }: Gateway, request: AuthRequest): boolean {
  const now = clock.now();
  const since = now - config().requests.delivery_throttle * MINUTE;
  const { kind, subject, server, requester, tool, input } = request;
  const recent = "created_at > ? AND created_at <= ? AND deliveries IS NOT NULL AND kind = ? AND subject IS ?";
  return selectRequests(store, recent, since, now, kind, subject).some((earlier) =>
    kind === "credential"
      ? earlier.server === server && earlier.decided_by !== SIGNED_IN
      : earlier.state === "pending" &&
        earlier.expires_at > now &&
        Bun.deepEquals([earlier.requester, earlier.tool, earlier.input], [requester, tool, input]),
  );
}

/** Stands as the decider of a request that a sign-in has granted. */
export const SIGNED_IN = "(sign-in)";

/** With no `reply` the question itself is put in the turn's chat. `elsewhere` is for use inside a write. */
function routeOf(
  gateway: Gateway,
  { address: { channel, conversation }, actor, notices }: LinkedTurn,
  { kind, tool, code }: AuthRequest,
  need: Need | undefined,
  silent: boolean,
): { reply?: Reply; elsewhere?(): Address[] } {
  const say = notices.approval;
  const inGroup = conversation.kind === "group";
  const to = (name: string, sender: string) => (): Address[] => {
    const live = gateway.channels.live(name);
    const address = live && privateAddress(gateway, live, sender);
    return address ? [address] : [];
  };
  if (need) {
    const { server, subject, own, met } = need;
    const elsewhere = to(subject.channel, subject.sender);
    if (met) return { reply: { plain: say.signIn.answeredInPrivate(server) } };
    if (!own) return { reply: { plain: say.signIn.ownerAsked(server, code) }, elsewhere };
    if (silent) return { reply: { plain: say.signIn.askedAlready(server) } };
    return inGroup ? { reply: { plain: say.signIn.askedInPrivate(server) }, elsewhere } : {};
  }
  if (kind === "confirmation") {
    // Some platforms let a bot write only to those who have written to it.
    const hasWritten = lastPrivateConversation(gateway.store, channel.name, actor.id) !== undefined;
    if (!inGroup || !hasWritten || silent || !privateLink(gateway, channel, actor)) return {};
    return { reply: { plain: say.confirmInPrivate(tool, code) }, elsewhere: to(channel.name, actor.id) };
  }
  if (actor.admin) return {};
  return {
    reply: inGroup ? undefined : { plain: say.waiting(tool, code) },
    elsewhere: () => adminAddresses(gateway, channel),
  };
}
