import { ModelError } from "../agents/models/model.ts";
import { estimateTokens, summaryEntry } from "../agents/prompt.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import { showTyping } from "../outbox/signs.ts";
import { localMinute } from "../runtime/calendar.ts";
import { toolsFor } from "../tools/toolbox.ts";
import { bindingOf, readWindow, storeSummary, updateBinding } from "../turn/sessions.ts";
import { agentFor, situationOf } from "../turn/setting.ts";
import { failure, notice } from "../turn/turn.ts";
import { limitReached } from "../turn/usage.ts";
import { type Command, simple } from "./command.ts";

function confirmed(effect: "newSession" | "compact"): Pick<Command<unknown>, "confirm" | "preview"> {
  return { confirm: true, preview: (_, { notices }) => notices.approval.effects[effect] };
}

export const newSession = simple(
  "Start a new conversation, from the next message.",
  ({ store, approvals }, turn) => {
    const withdrawal = approvals.withdraw(turn);
    const write = (): void => {
      withdrawal.write();
      const binding = bindingOf(store, turn);
      const heard = store.get<{ id: number | null }>(
        "SELECT max(id) AS id FROM heard WHERE conversation = ?",
        binding.key[0],
      );
      updateBinding(store, binding, "session", null);
      updateBinding(store, binding, "heard_until", heard?.id ?? 0);
    };
    return { outcome: "replied", replies: [...withdrawal.replies, { plain: turn.notices.newSession }], write };
  },
  confirmed("newSession"),
);

export const session = simple("This conversation's size.", ({ store }, turn) => {
  const id = bindingOf(store, turn).session;
  const { entries, summary, startedAt } = readWindow(store, id);
  if (id === null || startedAt === undefined) return notice(turn.notices.noSession);
  return notice(
    turn.notices.session({
      id,
      startedAt: localMinute(startedAt, turn.config.server.timezone),
      questions: entries.filter(({ role }) => role === "user").length,
      tokens: estimateTokens(summary ? [summaryEntry(summary), ...entries] : entries),
      summarised: summary !== undefined,
    }),
  );
});

export const compact = simple(
  "Replace the history with a summary.",
  async (gateway, turn) => {
    const { store } = gateway;
    const { notices } = turn;
    if (isExternalAgent(turn.config, turn.agent)) return notice(notices.external.compactsItself);
    await gateway.memories.screen(turn);
    const binding = bindingOf(store, turn);
    const { session } = binding;
    const window = readWindow(store, session, "summary_end");
    const agent = agentFor(gateway, turn, binding);
    if (!agent) return failure("no-model", notices.noModel);
    if (session === null) return notice(notices.noSession);
    if (window.entries.length === 0) return notice(notices.compacted);
    const limited = limitReached(gateway, turn);
    if (limited) return limited;
    const stopTyping = showTyping(gateway, gateway.outbox, turn.address);
    try {
      const situation = situationOf(gateway, turn, window, await toolsFor(gateway, turn));
      const summary = await agent.summarize(situation, "person");
      if (!summary) return failure("empty", notices.notCompacted);
      if (readWindow(store, session).purges !== window.purges) return failure("purged", notices.memory.compactAgain);
      return { ...notice(notices.compacted), write: () => storeSummary(store, session, window, summary) };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      return failure(`model-${error.kind}`, notices.modelFailed[error.kind], error.message);
    } finally {
      stopTyping();
    }
  },
  confirmed("compact"),
);
