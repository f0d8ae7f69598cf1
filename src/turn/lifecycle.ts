import { claimAdmin } from "../commands/claim.ts";
import { runCommand } from "../commands/table.ts";
import type { Gateway } from "../gateway.ts";
import { checkAccess } from "../inbox/access.ts";
import { chatIds } from "../inbox/conversations.ts";
import { countStart, reachesAgent } from "../inbox/messages.ts";
import { hasDeliveries, requeueUnclaimed } from "../outbox/deliveries.ts";
import { forgetDraft, storedDraft } from "../outbox/draft.ts";
import { removeReaction } from "../outbox/signs.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { answer } from "./answer.ts";
import { isAwaited, vet } from "./saying.ts";
import { failure, type Turn, type TurnResult } from "./turn.ts";
import { recordUsage } from "./usage.ts";

/** Takes a turn from its start to the commit that ends it. Only a shutdown or a correction leaves it to be run again. */
export async function runTurn(gateway: Gateway, begun: Turn): Promise<void> {
  const { store, outbox } = gateway;
  const { address, messages, notices, signal, steered } = begun;
  const [first] = messages;
  // Access is checked again, since it may have been withdrawn while the message waited.
  const ids = chatIds(store, address.channel.name, address.conversation);
  const access = checkAccess(begun.config, address.channel.config, first.event, ids);
  const turn = { ...begun, agent: "link" in access ? access.link.agent : undefined };
  const repeats = reachesAgent(first.route) && hasDeliveries(store, turn.id);
  for (const { event, starts } of messages) if (starts > 0) removeReaction(outbox, { ...address, inReplyTo: event });
  if (first.starts >= turn.config.turns.max_crashes) {
    const detail = `the process died ${first.starts} times while working on this message`;
    return end(gateway, turn, failure("set-aside", notices.setAside, detail), false);
  }

  const decide = async (): Promise<TurnResult> => {
    if (first.route === "claim") return claimAdmin(gateway, turn);
    if (first.route === "withdrawn") return { outcome: "stopped", replies: [] };
    if ("refusal" in access) return { outcome: "refused", reason: access.refusal, replies: [] };
    if (first.route === "overflow") return failure("too-many-waiting", notices.tooManyWaiting);
    if (first.route === "limited") return failure("too-fast", notices.tooFast);
    const linked = { ...turn, link: access.link, agent: access.link.agent };
    return reachesAgent(first.route) ? answer(gateway, linked) : runCommand(gateway, linked);
  };
  const explain = (error: unknown): TurnResult => failure("error", notices.internalError, messageOf(error));
  await store.insist(() => store.note(() => countStart(store, messages, 1)));
  const result = await decide().catch(
    (error): TurnResult => (signal.aborted ? { outcome: "stopped", replies: [] } : explain(error)),
  );
  if (result.outcome === "stopped" && (signal.aborted ? signal.reason === "shutdown" : steered.aborted)) {
    return store.note(() => {
      countStart(store, messages, -1);
      recordUsage(gateway, turn);
    });
  }
  // A result that cannot be stored must still end the turn, or its message would block the conversation for good.
  await end(gateway, turn, result, repeats).catch((error) =>
    store.closed ? undefined : end(gateway, turn, explain(error), repeats),
  );
}

/** Commits the result, the history and the deliveries together. */
async function end(gateway: Gateway, turn: Turn, proposed: TurnResult, repeats: boolean): Promise<void> {
  const { store, clock, redactor, outbox, callers } = gateway;
  const { address, messages } = turn;
  const { replies, cancelled } = await vet(gateway, turn, proposed.replies);
  const silenced = cancelled !== undefined && replies.length === 0 && proposed.outcome === "replied";
  const cause = cancelled ?? proposed.detail;
  const result: TurnResult = {
    ...proposed,
    ...(silenced && { outcome: "silent", reason: "hook" }),
    detail: cause && shorten(redactor.redact(cause), 1000),
  };

  const write = (): boolean => {
    recordTurn(gateway, turn, result);
    result.write?.();
    const record = storedDraft(store, turn.id);
    if (record) forgetDraft(store, turn.id);
    const draft = record?.handle ? { mode: record.mode, handle: record.handle } : undefined;
    // A draft left by an earlier run is closed even when this one has nothing to say.
    const closing = draft && replies.length === 0 ? [{ plain: turn.notices.cutOff }] : replies;
    const forCaller = isAwaited(gateway, turn);
    if (!forCaller) requeueUnclaimed(store, turn.id);
    const possibleRepeat = repeats || record?.handle === null;
    outbox.post(address, closing, { turn: turn.id, draft, continued: result.continued, possibleRepeat, forCaller });
    return forCaller;
  };
  const forCaller = await store.insist(() => store.commit(write));
  for (const { id } of messages) callers.answer(id, forCaller);

  const fields = { chat: address.conversation.chat, turn: turn.id, ms: clock.now() - turn.startedAt };
  if (result.outcome === "failed") address.channel.log.warn(`a turn failed: ${result.detail ?? result.reason}`, fields);
  else address.channel.log.debug("a turn ended", { ...fields, outcome: result.outcome });
}

function recordTurn(gateway: Gateway, turn: Turn, result: TurnResult): void {
  const { store, clock } = gateway;
  const { model, totals, ms } = turn.meter;
  store.run(
    `INSERT INTO turns (id, conversation, agent, outcome, reason, detail, parent, started_at, first_text_at, ended_at,
       model, prompt_tokens, cached_tokens, completion_tokens, cost, model_ms) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[
      turn.id,
      turn.address.conversation.id,
      turn.agent ?? null,
      result.outcome,
      result.reason ?? null,
      result.detail ?? null,
    ],
    ...[result.parent ?? null, turn.startedAt, result.firstTextAt ?? null, clock.now()],
    ...[model ?? null, totals.promptTokens, totals.cachedTokens, totals.completionTokens, totals.cost, Math.round(ms)],
  );
  for (const { id } of turn.messages) store.run("UPDATE messages SET turn = ? WHERE id = ?", turn.id, id);
  recordUsage(gateway, turn);
}
