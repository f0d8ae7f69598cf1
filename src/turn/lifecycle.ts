import type { Gateway } from "../gateway.ts";
import { type Access, checkAccess, checkChannelAccess } from "../inbox/access.ts";
import { chatIds } from "../inbox/conversations.ts";
import { countStart, isQuestion, isScheduled, reachesAgent, type StoredMessage } from "../inbox/messages.ts";
import { auditMemory } from "../memory/audit.ts";
import { hasDeliveries } from "../outbox/deliveries.ts";
import { forgetDraft, storedDraft } from "../outbox/draft.ts";
import type { Reply } from "../outbox/replies.ts";
import { removeReaction } from "../outbox/signs.ts";
import type { DueEvent } from "../reminders/firing.ts";
import { withRealTarget } from "../requests/places.ts";
import type { AuthRequest } from "../requests/records.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { answer } from "./answer.ts";
import { recordHour } from "./hours.ts";
import { postFor, vet } from "./saying.ts";
import { failure, HOOK_FAILED, hookFailure, revokedFor, type Turn, type TurnResult } from "./turn.ts";
import { recordUsage } from "./usage.ts";

const LONGEST_DETAIL = 1000;
const STOPPED: TurnResult = { outcome: "stopped", replies: [] };

/** Takes a turn from its start to the commit that ends it. Only a shutdown or a correction leaves it to be run again. */
export async function runTurn(gateway: Gateway, begun: Turn): Promise<void> {
  const { store, outbox, approvals } = gateway;
  const { address, messages, notices, config } = begun;
  const [first] = messages;
  // Access is checked again, since it may have been withdrawn while the message waited.
  const ids = chatIds(store, address.channel.name, address.conversation);
  const check = isOperatorsText(first) ? checkChannelAccess : checkAccess;
  const access = check(config, address.channel.config, first.event, ids);
  const turn = { ...begun, address: withRealTarget(address), agent: "link" in access ? access.link.agent : undefined };
  const approval = first.route === "resume" ? approvals.byChild(turn.id) : undefined;

  if (turn.closure && "link" in access && messages.some(({ route }) => isQuestion(route)))
    return (await import("../availability/deferring.ts")).deferTurn(gateway, turn, turn.closure);

  // An earlier run may have left reactions, and parts of its answer.
  for (const { event, starts } of messages) if (starts > 0) removeReaction(outbox, { ...address, inReplyTo: event });
  const repeats = reachesAgent(first.route) && hasDeliveries(store, turn.id);

  const finish = async (proposed: TurnResult): Promise<void> => {
    const lostTask = first.route === "due" && proposed.outcome === "failed";
    const named = lostTask ? (await import("../reminders/due.ts")).afterFailure(gateway, turn, proposed) : proposed;
    const result = await pastHooks(gateway, turn, { ...named, parent: approval?.turn });
    return isToRunAgain(turn, result) ? putBack(gateway, turn) : end(gateway, turn, result, repeats);
  };
  const explain = (error: unknown): TurnResult => failure("error", notices.internalError, messageOf(error));

  if (first.starts >= config.turns.max_crashes) {
    const detail = `the process died ${first.starts} times while working on this message`;
    return finish(failure("set-aside", notices.setAside, detail));
  }
  await store.insist(() => store.note(() => countStart(store, messages, 1)));
  const result = await dispatch(gateway, turn, access, approval).catch((error) =>
    turn.signal.aborted ? STOPPED : explain(error),
  );
  // A result that cannot be stored must still end the turn, or its message would block the conversation for good.
  await finish(unlessRevoked(turn, result)).catch((error) => (store.closed ? undefined : finish(explain(error))));
}

/** A fixed text that the operator has scheduled asks nothing of the agent, so the link's list has no say in it. */
function isOperatorsText({ route, event }: StoredMessage): boolean {
  const { door } = event as DueEvent;
  return route === "reminder" && (door === null || door === "operator");
}

/** Whoever has lost their access is told no more than anyone else who is refused. */
function unlessRevoked(turn: Turn, result: TurnResult): TurnResult {
  const reason = revokedFor(turn);
  if (!reason) return result;
  const detail = "Its sender lost access to the external agent, so the turn was stopped.";
  return { ...result, outcome: "refused", reason, detail, replies: [] };
}

async function dispatch(gateway: Gateway, turn: Turn, access: Access, approval?: AuthRequest): Promise<TurnResult> {
  const [{ route }] = turn.messages;
  if (route === "claim") return (await import("../commands/claim.ts")).claimAdmin(gateway, turn);
  if (route === "withdrawn") return STOPPED;
  if ("refusal" in access) {
    if (isScheduled(route)) (await import("../reminders/due.ts")).reportRefusal(gateway, turn, access.refusal);
    return { outcome: "refused", reason: access.refusal, replies: [] };
  }
  if (route === "overflow") return failure("too-many-waiting", turn.notices.tooManyWaiting);
  if (route === "limited") return failure("too-fast", turn.notices.tooFast);
  const linked = { ...turn, link: access.link, agent: access.link.agent };
  if (isScheduled(route)) return (await import("../reminders/due.ts")).runDue(gateway, linked);
  if (reachesAgent(route)) return answer(gateway, linked, approval);
  return (await import("../commands/slash.ts")).runCommand(gateway, linked);
}

async function pastHooks(gateway: Gateway, turn: Turn, result: TurnResult): Promise<TurnResult> {
  if (result.reason === HOOK_FAILED) return result;
  const { replies, cancelled, failure } = await vet(gateway, turn, result.replies);
  if (cancelled === undefined) return { ...result, replies };
  const isAnswer = (reply: Reply): boolean => "markdown" in reply;
  const withheld = result.replies.some(isAnswer) && !replies.some(isAnswer);
  const detail = [result.detail, failure ?? cancelled].filter(Boolean).join("; ");
  if (failure !== undefined) {
    const ending = hookFailure(turn, detail);
    return { ...result, ...ending, withheld, replies: [...replies, ...ending.replies] };
  }
  const silenced = replies.length === 0 && result.outcome === "replied";
  return { ...result, replies, detail, withheld, ...(silenced && { outcome: "silent", reason: "hook" }) };
}

function isToRunAgain({ signal, steered }: Turn, { outcome, reason }: TurnResult): boolean {
  // A shutdown ends the hooks too, and their failing then is no verdict on the message.
  if (signal.aborted) return signal.reason === "shutdown" && (outcome === "stopped" || reason === HOOK_FAILED);
  return steered.aborted && outcome === "stopped";
}

function putBack(gateway: Gateway, turn: Turn): Promise<void> {
  return gateway.store.note(() => {
    countStart(gateway.store, turn.messages, -1);
    recordUsage(gateway, turn);
  });
}

/** Commits the result, the history and the deliveries together. */
async function end(gateway: Gateway, turn: Turn, result: TurnResult, repeats: boolean): Promise<void> {
  const { store, clock, redactor, callers } = gateway;
  const { channel, conversation } = turn.address;
  const detail = result.detail && shorten(redactor.redact(result.detail), LONGEST_DETAIL);
  const write = (): boolean => {
    recordTurn(gateway, turn, { ...result, detail });
    result.write?.(result);
    auditMemory(gateway, turn);
    return postReplies(gateway, turn, result, repeats);
  };
  const forCaller = await store.insist(() => store.commit(write));
  for (const { id } of turn.messages) callers.answer(id, forCaller);

  const fields = { chat: conversation.chat, turn: turn.id, ms: clock.now() - turn.startedAt };
  if (result.outcome === "failed") channel.log.warn(`a turn failed: ${detail ?? result.reason}`, fields);
  else channel.log.debug("a turn ended", { ...fields, outcome: result.outcome });
}

/** The first reply takes the place of the turn's draft, if it has one. */
function postReplies(gateway: Gateway, turn: Turn, { replies, continued }: TurnResult, repeats: boolean): boolean {
  const record = storedDraft(gateway.store, turn.id);
  if (record) forgetDraft(gateway.store, turn.id);
  const draft = record?.handle ? { mode: record.mode, handle: record.handle } : undefined;
  // A draft left by an earlier run is closed even when this one has nothing to say.
  const closing = draft && replies.length === 0 ? [{ plain: turn.notices.cutOff }] : replies;
  return postFor(gateway, turn, closing, { draft, continued, possibleRepeat: repeats || record?.handle === null });
}

function recordTurn(gateway: Gateway, turn: Turn, result: TurnResult): void {
  const { store, clock } = gateway;
  const { outcome, reason = null, detail = null, parent = null, firstTextAt = null } = result;
  const { model = null, totals, ms } = turn.meter;
  store.run(
    `INSERT INTO turns (id, conversation, agent, parent, outcome, reason, detail, started_at, first_text_at, ended_at,
       model, prompt_tokens, cached_tokens, completion_tokens, cost, model_ms) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[turn.id, turn.address.conversation.id, turn.agent ?? null, parent, outcome, reason, detail],
    ...[turn.startedAt, firstTextAt, clock.now()],
    ...[model, totals.promptTokens, totals.cachedTokens, totals.completionTokens, totals.cost, Math.round(ms)],
  );
  for (const { id } of turn.messages) store.run("UPDATE messages SET turn = ? WHERE id = ?", turn.id, id);
  recordUsage(gateway, turn);
  recordHour(gateway, turn, result);
}
