import type { Agent, AgentResult } from "../agents/agent.ts";
import { newCallId } from "../agents/written-calls.ts";
import type { Gateway } from "../gateway.ts";
import type { Reply } from "../outbox/replies.ts";
import type { Seen } from "../outbox/stream.ts";
import { asSteps, receiptsOf } from "../tools/journal.ts";
import { Toolbox, toolsFor } from "../tools/toolbox.ts";
import { workspaceOf } from "../tools/workspace.ts";
import { type Context, describeTurn, gatherContext } from "./context.ts";
import { conclude, footnotes, mediaNotices } from "./endings.ts";
import { declineUnasked, isUnaddressed, staySilent } from "./judging.ts";
import { Progress } from "./progress.ts";
import { sayAside } from "./saying.ts";
import { type Binding, bindingOf, extendSession, readWindow, updateBinding, type Window } from "./sessions.ts";
import { agentFor, situationOf } from "./setting.ts";
import { failure, type LinkedTurn, type TurnResult } from "./turn.ts";
import { limitReached } from "./usage.ts";

/** What is known once it is settled that the agent will run. */
interface Prepared {
  agent: Agent;
  binding: Binding;
  window: Window;
  context: Context;
  roomBytes(): Promise<number>;
}

/** Decides whether the agent runs for a turn's messages, and then shows signs of life until it has. */
export async function answer(gateway: Gateway, turn: LinkedTurn): Promise<TurnResult> {
  const binding = bindingOf(gateway.store, turn);
  const agent = agentFor(gateway, turn, binding);
  const obstacle = agent ? limitReached(gateway, turn) : failure("no-model", turn.notices.noModel);
  if (obstacle && isUnaddressed(turn)) return staySilent(gateway, turn, obstacle.reason ?? "", obstacle.detail);
  if (obstacle || !agent) return obstacle as TurnResult;

  let room: Promise<number> | undefined;
  const roomBytes = (): Promise<number> => (room ??= agent.shareBytes(turn.signal));
  const context = await gatherContext(gateway, turn, binding.heardUntil, roomBytes);
  if (context.said.length === 0 && turn.messages[0].route !== "resume") {
    return { outcome: "silent", reason: "hook", detail: context.cancelled, replies: [] };
  }
  const window = readWindow(gateway.store, binding.session);
  const declined = isUnaddressed(turn) && (await declineUnasked(gateway, turn, agent, context, window));
  if (declined) return declined;

  const progress = new Progress(gateway, turn);
  let finish: (seen: Seen) => TurnResult;
  let seen: Seen;
  try {
    finish = await runAgent(gateway, turn, { agent, binding, window, context, roomBytes }, progress);
  } finally {
    seen = await progress.close();
  }
  return { ...finish(seen), firstTextAt: progress.firstTextAt };
}

/** Gives what makes the turn's result, once it is known how much of the answer the chat has seen. */
async function runAgent(
  gateway: Gateway,
  turn: LinkedTurn,
  prepared: Prepared,
  progress: Progress,
): Promise<(seen: Seen) => TurnResult> {
  const { store, media, approvals, summaries } = gateway;
  const { agent, binding, window, context, roomBytes } = prepared;
  const { signal, steered, notices } = turn;
  const input = await describeTurn(gateway, turn, context, roomBytes);
  const problems = mediaNotices(turn, input.problems);
  const [{ reading } = { reading: undefined }] = input.problems;
  if (!input.usable && reading?.as === "nothing")
    return () => failure(`media-${reading.failure}`, problems.join("\n"), reading.detail);

  const approval = turn.messages[0].route === "resume" ? approvals.byChild(turn.id) : undefined;
  const workspace = approval
    ? (approval.workspace ?? undefined)
    : workspaceOf(turn.config, turn.agent, turn.address.conversation);
  const say = (replies: Reply[]): Promise<boolean> => sayAside(gateway, turn, replies, true);
  const tools = await toolsFor(gateway, turn);
  const toolbox = new Toolbox(gateway, turn, tools, { signal, turn, media, workspace, pageBytes: roomBytes, say });
  if (approval) {
    const call = { ...approval.call, id: newCallId() };
    const ran =
      approval.agent === turn.agent && (await toolbox.runApproved({ tool: approval.tool, call }, await roomBytes()));
    if (!ran) return () => ({ ...failure("tool-gone", notices.approval.gone(approval.tool)), parent: approval.turn });
  }

  const situation = situationOf(gateway, turn, window, tools);
  const result: AgentResult = await agent.run({
    ...situation,
    input: input.entry,
    steps: asSteps(toolbox.earlier),
    steered,
    onText: progress.onText,
    onQueued: progress.onQueued,
    runTool: (call, maxBytes) => toolbox.run(call, maxBytes),
  });
  const request =
    result.ending.kind === "blocked" && toolbox.asked ? approvals.request(turn, toolbox.asked, workspace) : undefined;
  const write = (): void => {
    const session = extendSession(gateway, binding, window, result);
    // What was heard is offered again if this turn left nothing in the history.
    if (context.heardUntil && result.entries.length > 0)
      updateBinding(store, binding, "heard_until", context.heardUntil);
    if (session !== null && result.crowded) store.afterCommit(() => summaries.begin(session, agent, situation, turn));
    request?.write();
  };
  return (seen) => {
    const receipts = result.entries.length > 2 ? receiptsOf(store, turn.id) : [];
    const ending = conclude(turn, result, seen, receipts);
    const notes = [...problems, ...footnotes(turn, result, receipts)].join("\n");
    const replies = [...ending.replies, ...(notes ? [{ plain: notes }] : []), ...(request ? [request.reply] : [])];
    return { ...ending, replies, write, parent: approval?.turn };
  };
}
