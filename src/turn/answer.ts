import type { Agent, AgentResult, HistoryEntry, Situation } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import { textOf } from "../inbox/messages.ts";
import type { Reply } from "../outbox/replies.ts";
import type { Seen } from "../outbox/stream.ts";
import type { AuthRequest } from "../requests/records.ts";
import { asSteps, receiptNotes } from "../tools/journal.ts";
import { Toolbox, toolsFor } from "../tools/toolbox.ts";
import { workspaceOf } from "../tools/workspace.ts";
import { type Context, describeTurn, gatherContext, type Input } from "./context.ts";
import { conclude, footnotes, mediaNotices } from "./endings.ts";
import { Progress } from "./progress.ts";
import { sayAside } from "./saying.ts";
import { type Binding, bindingOf, extendSession, readWindow, updateBinding, type Window } from "./sessions.ts";
import { agentFor, situationOf } from "./setting.ts";
import { failure, hookFailure, type LinkedTurn, type TurnResult } from "./turn.ts";
import { limitReached } from "./usage.ts";

/** What is known once it is settled that the agent will run. */
interface Plan {
  agent: Agent;
  binding: Binding;
  window: Window;
  context: Context;
  /** The call that this turn begins with, if it continues a blocked one. */
  approval: AuthRequest | undefined;
  roomBytes(): Promise<number>;
}

/** What the agent was given, and what came of it. */
interface Run {
  input: Input;
  toolbox: Toolbox;
  situation: Situation;
  result: AgentResult;
}

/** Takes a turn's messages to its agent, with signs of life for as long as that works. */
export async function answer(gateway: Gateway, turn: LinkedTurn, approval?: AuthRequest): Promise<TurnResult> {
  if (turn.messages.some(({ route }) => route === "steer")) await withdrawRequests(gateway, turn);
  const plan = await planTurn(gateway, turn, approval);
  if ("outcome" in plan) return plan;

  const progress = new Progress(gateway, turn);
  const run = await runAgent(gateway, turn, plan, progress).catch(async (error) => {
    await progress.close();
    throw error;
  });
  const seen = await progress.close();
  if ("outcome" in run) return run;
  return { ...(await resultOf(gateway, turn, plan, run, seen)), firstTextAt: progress.firstTextAt };
}

/** Done first, so that the agent hears of it together with the correction. */
async function withdrawRequests(gateway: Gateway, turn: LinkedTurn): Promise<void> {
  const { store, approvals } = gateway;
  const { replies, write } = approvals.withdraw(turn);
  if (replies.length === 0) return;
  await store.insist(() => store.commit(write));
  await sayAside(gateway, turn, replies, false);
}

/** Gives the turn's ending instead if the agent is not to run. Nothing shows in the chat meanwhile. */
async function planTurn(gateway: Gateway, turn: LinkedTurn, approval?: AuthRequest): Promise<Plan | TurnResult> {
  const unaddressed = turn.messages.every(({ route }) => route === "maybe");
  const judging = unaddressed ? await import("./judging.ts") : undefined;
  const giveUp = (obstacle: TurnResult): TurnResult =>
    judging?.staySilent(gateway, turn, obstacle.reason ?? "", obstacle.detail) ?? obstacle;

  const binding = bindingOf(gateway.store, turn);
  const agent = agentFor(gateway, turn, binding);
  if (!agent) return giveUp(failure("no-model", turn.notices.noModel));
  // An approved call finishes work that began within the limits.
  const limit = approval ? undefined : limitReached(gateway, turn);
  if (limit) return giveUp(limit);

  let room: Promise<number> | undefined;
  const roomBytes = (): Promise<number> => (room ??= agent.shareBytes(turn.signal));
  const context = await gatherContext(gateway, turn, binding.heardUntil, roomBytes);
  if (context.hookFailure !== undefined) return giveUp(hookFailure(turn, context.hookFailure));
  if (context.said.length === 0 && !approval) {
    return { outcome: "silent", reason: "hook", detail: context.cancelled, replies: [] };
  }
  const window = readWindow(gateway.store, binding.session);
  const declined = await judging?.declineUnasked(gateway, turn, agent, context, window);
  return declined ?? { agent, binding, window, context, approval, roomBytes };
}

/** Gives the turn's ending instead if what the turn is about turns out to be unusable. */
async function runAgent(gateway: Gateway, turn: LinkedTurn, plan: Plan, progress: Progress): Promise<Run | TurnResult> {
  const { agent, window, context, approval, roomBytes } = plan;
  const input = await describeTurn(gateway, turn, context, window, roomBytes);
  if (input.hookFailure !== undefined) return hookFailure(turn, input.hookFailure);
  const reading = input.problems[0]?.reading;
  if (!input.usable && !approval && reading?.as === "nothing") {
    return failure(`media-${reading.failure}`, mediaNotices(turn, input.problems).join("\n"), reading.detail);
  }

  const moved = approval !== undefined && textOf(approval.request);
  if (moved) {
    const text = "[They asked this in a group. It needs their own account, so answer it here, in private:]";
    input.entry.parts.push({ tag: "context", text }, { tag: "said", text: moved });
  }
  const workspace =
    approval && !approval.answer_in
      ? approval.workspace
      : workspaceOf(turn.config, turn.agent, turn.address.conversation);
  const tools = await toolsFor(gateway, turn);
  const toolbox = new Toolbox(gateway, turn, tools, {
    gateway,
    turn,
    signal: turn.signal,
    media: gateway.media,
    workspace: workspace ?? undefined,
    pageBytes: roomBytes,
    say: (replies) => sayAside(gateway, turn, replies, true),
  });
  if (approval && !(await toolbox.runGranted(approval, await roomBytes()))) {
    return failure("tool-gone", turn.notices.approval.gone(approval.tool));
  }
  const held = await heldEnding(gateway, turn, toolbox, plan);
  if (held) return held;

  const situation = situationOf(gateway, turn, window, tools);
  const result = await agent.run({
    ...situation,
    input: input.entry,
    steps: asSteps(toolbox.receipts()),
    steered: turn.steered,
    onText: progress.onText,
    onQueued: progress.onQueued,
    runTool: (call, maxBytes) => toolbox.run(call, maxBytes),
  });
  return { input, toolbox, situation, result };
}

/** The answer, then Turnpike's own notes on it, then the request if the turn is blocked. */
async function resultOf(gateway: Gateway, turn: LinkedTurn, plan: Plan, run: Run, seen: Seen): Promise<TurnResult> {
  const { input, toolbox, result } = run;
  const receipts = toolbox.receipts();
  const ending = conclude(turn, result, seen, receipts);
  const notes = [
    ...mediaNotices(turn, input.problems),
    ...footnotes(turn, result),
    ...receiptNotes(turn, receipts, ending.outcome),
  ];
  const held = await heldEnding(gateway, turn, toolbox, plan);

  const replies: Reply[] = [...ending.replies];
  if (notes.length > 0) replies.push({ plain: notes.join("\n") });
  if (held) replies.push(...held.replies);
  const write = ({ withheld }: TurnResult): void => {
    remember(
      gateway,
      turn,
      plan,
      withheld ? { ...run, result: { ...result, entries: result.entries.map(unsaid) } } : run,
    );
    held?.write();
  };
  return { ...ending, ...held, detail: ending.detail ?? result.detail ?? result.sightFailure?.message, replies, write };
}

/** How the turn ends if one of its calls has to wait, or has been denied. */
async function heldEnding(
  gateway: Gateway,
  turn: LinkedTurn,
  { asked, denial }: Toolbox,
  { context, approval }: Plan,
): Promise<(TurnResult & { write(): void }) | undefined> {
  if (denial) return { outcome: "refused", reason: "no-credential", replies: [{ plain: denial }], write() {} };
  if (!asked) return undefined;
  const said =
    asked.need?.own && turn.address.conversation.kind === "group"
      ? context.said.map(({ text }) => text).join("\n")
      : "";
  const words = approval ? textOf(approval.request) : said;
  const { draftRequest } = await import("../requests/asking.ts");
  const { reply, write } = draftRequest(gateway, turn, { ...asked, words }, "child");
  return { outcome: "blocked", reason: asked.need?.met ? "private" : asked.kind, replies: [reply], write };
}

/** The agent must not believe that it has said what nobody received. Its calls were real, and stay. */
function unsaid(entry: HistoryEntry): HistoryEntry {
  if (entry.role !== "assistant") return entry;
  return entry.calls ? { ...entry, text: "" } : { role: "assistant", text: "", interrupted: true };
}

function remember(gateway: Gateway, turn: LinkedTurn, plan: Plan, { result, situation }: Run): void {
  const { store, summaries } = gateway;
  const { agent, binding, window, context } = plan;
  const session = extendSession(gateway, binding, window, result);
  // What was heard is offered again if this turn left nothing in the history, unless it may be what the model refused.
  const used = result.entries.length > 0 || (result.ending.kind === "failed" && result.ending.failure === "rejected");
  if (context.heardUntil && used) updateBinding(store, binding, "heard_until", context.heardUntil);
  if (session !== null && result.crowded) store.afterCommit(() => summaries.begin(session, agent, situation, turn));
}
