import { claimAdmin } from "../commands/claim.ts";
import type { CommandServices } from "../commands/command.ts";
import { runCommand } from "../commands/table.ts";
import { checkAccess } from "../inbox/access.ts";
import { chatIds } from "../inbox/conversations.ts";
import { countStart } from "../inbox/messages.ts";
import { hasDeliveries } from "../outbox/deliveries.ts";
import { forgetDraft, storedDraft } from "../outbox/draft.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { type AnswerServices, answer } from "./answer.ts";
import { failure, type Turn, type TurnResult } from "./turn.ts";

export type TurnServices = AnswerServices & CommandServices;

/** Takes a turn from its start to the commit that ends it. Only a shutdown leaves its messages waiting. */
export async function runTurn(services: TurnServices, turn: Turn): Promise<void> {
  const { store } = services;
  const { address, messages } = turn;
  const [first] = messages;
  // Access is checked again, since it may have been withdrawn while the message waited.
  const ids = chatIds(store, address.channel.name, address.conversation);
  const access = checkAccess(turn.config, address.channel.config, first.event, ids);
  const agent = "agent" in access ? access.agent : undefined;
  const repeats = first.route === "agent" && hasDeliveries(store, turn.id);
  if (first.starts >= turn.config.turns.max_crashes) {
    const detail = `the process died ${first.starts} times while working on this message`;
    return end(services, turn, failure("set-aside", turn.notices.setAside, detail), { agent, repeats: false });
  }

  const decide = async (): Promise<TurnResult> => {
    if (first.route === "claim") return claimAdmin(services, turn);
    if (first.route === "withdrawn") return { outcome: "stopped", replies: [] };
    if ("refusal" in access) return { outcome: "refused", reason: access.refusal, replies: [] };
    if (first.route === "overflow") return failure("too-many-waiting", turn.notices.tooManyWaiting);
    const linked = { ...turn, agent: access.agent };
    return first.route === "agent" ? answer(services, linked) : runCommand(services, linked);
  };
  await store.insist(() => store.note(() => countStart(store, messages, 1)));
  const result = await decide().catch((error) => failure("error", turn.notices.internalError, messageOf(error)));
  if (result.outcome === "stopped" && turn.signal.reason === "shutdown") {
    return store.note(() => countStart(store, messages, -1));
  }
  try {
    await end(services, turn, result, { agent, repeats });
  } catch (error) {
    if (store.closed) return;
    // A result that cannot be stored must still end the turn, or its message would block the conversation for good.
    await end(services, turn, failure("error", turn.notices.internalError, messageOf(error)), { agent, repeats });
  }
}

/** Commits the result, the history and the deliveries together. */
async function end(
  services: TurnServices,
  turn: Turn,
  result: TurnResult,
  { agent, repeats }: { agent: string | undefined; repeats: boolean },
): Promise<void> {
  const { store, clock, redactor, outbox, callers } = services;
  const { address, messages } = turn;
  const detail = result.detail && shorten(redactor.redact(result.detail), 1000);
  const write = (): boolean => {
    store.run(
      `INSERT INTO turns (id, conversation, agent, outcome, reason, detail, started_at, first_text_at, ended_at)
       VALUES (?,?,?,?,?,?,?,?,?)`,
      ...[turn.id, address.conversation.id, agent ?? null, result.outcome, result.reason ?? null, detail ?? null],
      ...[turn.startedAt, result.firstTextAt ?? null, clock.now()],
    );
    for (const { id } of messages) store.run("UPDATE messages SET turn = ? WHERE id = ?", turn.id, id);
    result.write?.();

    const record = storedDraft(store, turn.id);
    if (record) forgetDraft(store, turn.id);
    const draft = record?.handle ? { mode: record.mode, handle: record.handle } : undefined;
    // A draft left by an earlier run is closed even when this one has nothing to say.
    const replies = draft && result.replies.length === 0 ? [{ plain: turn.notices.cutOff }] : result.replies;
    const forCaller = messages.every(({ id }) => callers.awaits(id));
    const possibleRepeat = repeats || record?.handle === null;
    outbox.post(address, replies, { turn: turn.id, draft, continued: result.continued, possibleRepeat, forCaller });
    return forCaller;
  };
  const forCaller = await store.insist(() => store.commit(write));
  for (const { id } of messages) callers.answer(id, forCaller);
  if (!forCaller) outbox.wake(address.conversation.id);

  const fields = { chat: address.conversation.chat, turn: turn.id, ms: clock.now() - turn.startedAt };
  if (result.outcome === "failed") address.channel.log.warn(`a turn failed: ${detail ?? result.reason}`, fields);
  else address.channel.log.debug("a turn ended", { ...fields, outcome: result.outcome });
}
