import type { AgentResult } from "../agents/agent.ts";
import { ModelAgent } from "../agents/model-agent.ts";
import type { Models } from "../agents/models/models.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { AnswerStream, type Seen } from "../outbox/stream.ts";
import type { Services } from "../runtime/services.ts";
import type { Callers } from "./callers.ts";
import { describeTurn } from "./context.ts";
import { extendSession, readWindow } from "./sessions.ts";
import { failure, type LinkedTurn, type TurnResult } from "./turn.ts";

export interface AnswerServices extends Services {
  models: Models;
  outbox: Outbox;
  callers: Callers;
}

/** Runs the agent on a turn's messages, and shows its answer as it comes. */
export async function answer(services: AnswerServices, turn: LinkedTurn): Promise<TurnResult> {
  const { store, clock, models, outbox, callers } = services;
  const { address, actor, signal } = turn;
  const settings = turn.config.agents.get(turn.agent);
  const model = settings?.model === undefined ? undefined : models.get(settings.model);
  if (!settings || !model) return failure("no-model", turn.notices.noModel);

  const binding = { conversation: address.conversation.id, agent: turn.agent };
  const window = readWindow(store, binding.conversation, binding.agent);
  const request = {
    history: window.entries,
    input: describeTurn(turn),
    actor: `${address.channel.name}/${actor.id}`,
    signal,
  };
  const awaited = turn.messages.some(({ id }) => callers.awaits(id));
  const stream = awaited ? undefined : new AnswerStream(services, outbox, address, turn.id);
  let firstTextAt: number | undefined;
  const onText = (delta: string): void => {
    firstTextAt ??= clock.now();
    stream?.append(delta);
    for (const { id } of turn.messages) callers.stream(id, delta);
  };

  let result: AgentResult;
  let seen: Seen | undefined;
  try {
    result = await new ModelAgent(model, settings.prompt).run({ ...request, onText });
  } finally {
    seen = await stream?.close();
  }
  const write = (): void => extendSession(services, binding, window, result);
  return { ...conclude(turn, result, seen ?? { any: false }), firstTextAt, write };
}

/** What the chat is still to be told. An answer that is not whole always says so. */
function conclude({ notices }: LinkedTurn, { ending, text }: AgentResult, seen: Seen): TurnResult {
  // The stream may have begun with reasoning that was recognised only later, so it is matched from the end.
  const markdown = seen.rest !== undefined && text.endsWith(seen.rest) ? seen.rest : text;
  const continued = seen.rest !== undefined;
  const withNotice = (plain: string): Reply[] => [{ markdown }, { plain }];
  switch (ending.kind) {
    case "interrupted": {
      const replies = seen.any && markdown.trim() ? [{ markdown: `${markdown.trimEnd()} …` }] : [];
      return { outcome: "stopped", replies, continued };
    }
    case "failed": {
      const cause = notices.modelFailed[ending.failure];
      const told = text ? `${notices.cutOff}${ending.failure === "overflow" ? "" : ` ${cause}`}` : cause;
      return {
        outcome: "failed",
        reason: `model-${ending.failure}`,
        detail: ending.detail,
        replies: withNotice(told),
        continued,
      };
    }
    case "length":
      return {
        outcome: text ? "replied" : "failed",
        reason: "length",
        replies: withNotice(notices.tooLongAnswer),
        continued,
      };
    case "complete":
      return text ? { outcome: "replied", replies: [{ markdown }], continued } : failure("empty", notices.emptyAnswer);
  }
}
