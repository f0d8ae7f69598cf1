import * as z from "zod";
import type { Gateway } from "../gateway.ts";
import type { Reply } from "../outbox/replies.ts";
import { type Decider, type Decision, deciderOf } from "../requests/approvals.ts";
import { linkOfRequest } from "../requests/places.ts";
import { nameOfSender, questionOf, shownInput } from "../requests/questions.ts";
import { type AuthRequest, markShown, OPEN, requestByCode, selectRequests } from "../requests/records.ts";
import { postponement } from "../requests/resuming.ts";
import { isConcerned, standingOf } from "../requests/rights.ts";
import { notice } from "../turn/turn.ts";
import { type Call, type CommandResult, command, type Family, refuse } from "./command.ts";

const MOST_LISTED = 5;

const firstWord = (words: string): string | undefined => words.normalize("NFKC").split(/\s/, 1)[0];

const byCode = {
  input: z.object({ code: z.string().min(1) }),
  usage: "CODE",
  fromWords: (words: string) => ({ code: firstWord(words) }),
};

const byServer = {
  input: z.object({ server: z.string() }),
  usage: "SERVER",
  fromWords: (words: string) => ({ server: firstWord(words) }),
  personOnly: true,
} as const;

const signIns = (): Promise<typeof import("../requests/commands.ts")> => import("../requests/commands.ts");

/** Authority comes from the account that sent the command or pressed the button, and from nothing that it says. */
export const auth: Family = {
  list: command({
    description: "The requests that wait for a decision, or to be resumed.",
    input: z.object({ resumable: z.boolean().optional() }),
    usage: "[resumable]",
    fromWords: (words) => (words ? { resumable: /^(--)?resumable$/i.test(words) || words } : {}),
    run: (gateway, call, { resumable }) => list(gateway, call, resumable === true),
  }),
  grant: command({
    ...byCode,
    description: "Grant a request.",
    confirm: true,
    preview: onRequest((...on) => obstacleToGrant(...on) ?? effectOf("grant", ...on)),
    run: onRequest((...on) => obstacleToGrant(...on) ?? grant(...on)),
  }),
  deny: command({
    ...byCode,
    description: "Deny a request.",
    confirm: ({ code }, { actor }, { store }) => requestByCode(store, code)?.requester !== actor.account,
    preview: onRequest((...on) => effectOf("deny", ...on)),
    run: onRequest(deny),
  }),
  resume: command({
    ...byCode,
    description: "Go on with a granted request.",
    confirm: true,
    preview: onRequest((...on) => obstacleToResume(...on) ?? effectOf("resume", ...on)),
    run: onRequest((...on) => obstacleToResume(...on) ?? resume(...on)),
  }),
  login: command({
    ...byServer,
    description: "Sign in to a server. Only the person can, by typing it.",
    privateOnly: true,
    run: async (gateway, call, { server }) => (await signIns()).login(gateway, call, server),
  }),
  // Not `privateOnly`, since whoever types a token in a group has to be told more than that.
  token: command({
    ...byServer,
    usage: "SERVER TOKEN",
    description: "Give a personal token. Only the person can, by typing it in private.",
    run: async (gateway, call, { server }) => (await signIns()).keepToken(gateway, call, server),
  }),
  logout: command({
    ...byServer,
    description: "Sign the person out of a server.",
    confirm: true,
    run: async (gateway, call, { server }) => (await signIns()).logout(gateway, call, server),
  }),
};

function list(gateway: Gateway, call: Call, onlyResumable: boolean): CommandResult {
  const { conversation } = call.address;
  const say = call.notices.approval;
  // What was asked in another chat is shown only in private.
  const inPrivate = conversation.kind === "private";
  const open = selectRequests(gateway.store, `${OPEN} AND expires_at > ? ORDER BY expires_at`, gateway.clock.now())
    .filter(
      (request) => (inPrivate || request.conversation === conversation.id) && isConcerned(standingOf(call, request)),
    )
    .filter(({ state }) => !onlyResumable || state === "resumable");
  const describe = (request: AuthRequest): Reply => {
    const { code, kind, state, tool } = request;
    // A call's input and a sign-in link are for the eyes of whoever decides, and not for a model.
    const shown = kind === "approval" || (standingOf(call, request).subject && (inPrivate || kind === "confirmation"));
    if (state === "pending" && shown && call.door === "chat") return questionOf(gateway, request);
    const waitsFor = state === "resumable" ? say.waitsFor.resume(code) : say.waitsFor[kind];
    return { plain: say.listed(code, nameOfSender(request.request.sender), tool, waitsFor) };
  };
  const listed = open.slice(0, MOST_LISTED);
  const replies = listed.map(describe);
  const write = (): void => {
    for (const { code } of listed) markShown(gateway.store, code, call.id);
  };
  if (open.length > MOST_LISTED) replies.push({ plain: say.more(open.length - MOST_LISTED) });
  return {
    outcome: "replied",
    replies: replies.length > 0 ? replies : [{ plain: say.none }],
    data: open.map(({ code, kind, state, tool, expires_at }) => ({ code, kind, state, tool, expires_at })),
    write: call.door === "chat" ? write : undefined,
  };
}

type Act<Result> = (gateway: Gateway, call: Call, request: AuthRequest) => Result;

/** Someone who has nothing to do with a request is not told whether it exists. */
function onRequest<Result>(
  act: Act<Result>,
): (gateway: Gateway, call: Call, input: { code: string }) => Result | CommandResult {
  return (gateway, call, { code }) => {
    const request = requestByCode(gateway.store, code);
    if (request && isConcerned(standingOf(call, request))) return act(gateway, call, request);
    const say = call.notices.approval;
    if (request?.conversation !== call.address.conversation.id) return refuse("unknown-request", say.unknown);
    return request.kind === "approval"
      ? refuse("admins-only", call.notices.adminsOnly)
      : refuse("not-yours", say.notYours);
  };
}

/** The question may be put in the caller's chat, so a group is not told of another chat's request. */
function effectOf(
  verb: "grant" | "deny" | "resume",
  gateway: Gateway,
  call: Call,
  request: AuthRequest,
): string | CommandResult {
  const { kind, tool, state, expires_at } = request;
  const { conversation } = call.address;
  const say = call.notices.approval;
  const open = (state === "pending" || (state === "resumable" && verb !== "grant")) && expires_at > gateway.clock.now();
  if (!open) return refuse("closed", verb === "resume" ? say.notResumable : say.alreadyDecided);
  if (conversation.kind !== "private" && conversation.id !== request.conversation)
    return refuse("private-only", call.notices.privateOnly);
  const input = kind === "approval" || standingOf(call, request).requester ? shownInput(gateway, request) : undefined;
  return say.effects[verb](say.effects.call(tool, nameOfSender(request.request.sender), input));
}

function obstacleToGrant(gateway: Gateway, call: Call, request: AuthRequest): CommandResult | undefined {
  const { kind, state } = request;
  const say = call.notices.approval;
  const { admin, subject } = standingOf(call, request);
  if (kind === "approval" && !admin) return refuse("admins-only", call.notices.adminsOnly);
  // One confirmation must not be had for the price of another.
  if (kind !== "approval" && (!subject || call.door === "agent")) return refuse("not-yours", say.notYours);
  const server = gateway.config().mcp.get(request.server ?? "");
  if (kind === "credential" && state === "pending" && !(server && gateway.credentials.find(call.actor.account, server)))
    return refuse("not-signed-in", say.signIn.notByGrant);
  return undefined;
}

function grant(gateway: Gateway, call: Call, request: AuthRequest): CommandResult {
  const { approvals } = gateway;
  const { tool } = request;
  const say = call.notices.approval;
  const by = decider(call, request);
  if (!linkOfRequest(gateway, request))
    return settle(gateway, call, request, approvals.decide(request, "denied", by), say.askerGone(tool));
  const text = postponement(gateway, request) ?? say.granted(tool);
  return settle(gateway, call, request, approvals.decide(request, "granted", by), text);
}

function deny(gateway: Gateway, call: Call, request: AuthRequest): CommandResult {
  const decision = gateway.approvals.decide(request, "denied", decider(call, request));
  return settle(gateway, call, request, decision, call.notices.approval.denied(request.tool));
}

function obstacleToResume(gateway: Gateway, call: Call, request: AuthRequest): CommandResult | undefined {
  const say = call.notices.approval;
  if (request.state === "pending") return refuse("not-granted", say.notGranted);
  return linkOfRequest(gateway, request) ? undefined : refuse("asker-gone", say.askerGone(request.tool));
}

function resume(gateway: Gateway, call: Call, request: AuthRequest): CommandResult {
  const say = call.notices.approval;
  const decision = gateway.approvals.resume(request, decider(call, request));
  return decision
    ? settle(gateway, call, request, decision, say.resumed(request.tool))
    : refuse("closed", say.notResumable);
}

/** What an agent is answered does not reach the chat, so that is told apart. */
function decider(call: Call, request: AuthRequest): Decider {
  return call.door === "chat" ? deciderOf(call, request) : { id: call.actor.id };
}

function settle(
  { callers }: Gateway,
  call: Call,
  request: AuthRequest,
  decision: Decision | undefined,
  text: string,
): CommandResult {
  if (!decision) return refuse("closed", call.notices.approval.alreadyDecided);
  const write = (): void => {
    const sequel = decision() ?? (request.sequel === "waiter" ? request.turn : undefined);
    const here = (request.answer_in ?? request.conversation) === call.address.conversation.id;
    // A terminal, or a script with no reply_url, has no other way to get the answer.
    if (sequel !== undefined && here && call.door === "chat") callers.waitOn(call.id, sequel);
  };
  return { ...notice(text), write };
}
