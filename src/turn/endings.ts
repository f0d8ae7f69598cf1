import type { AgentResult } from "../agents/agent.ts";
import type { ReadAttachment } from "../media/media.ts";
import type { Reply } from "../outbox/replies.ts";
import type { Seen } from "../outbox/stream.ts";
import { type Receipt, SENDING } from "../tools/journal.ts";
import type { LinkedTurn, TurnResult } from "./turn.ts";

/** What the chat is still to be told of the agent's run. An answer that is not whole always says so. */
export function conclude(turn: LinkedTurn, { ending, text }: AgentResult, seen: Seen, receipts: Receipt[]): TurnResult {
  const { notices } = turn;
  // The stream may have begun with reasoning that was recognised only later, so it is matched from the end.
  const markdown = seen.rest !== undefined && text.endsWith(seen.rest) ? seen.rest : text;
  const continued = seen.rest !== undefined;
  const explicit = turn.link.reply === "explicit";
  const said: Reply[] = markdown.trim() && !explicit ? [{ markdown }] : [];
  const failed = (reason: string, plain: string, detail?: string): TurnResult => ({
    outcome: "failed",
    reason,
    detail,
    replies: [...said, { plain }],
    continued,
  });
  const sent = receipts.some(({ tool, state }) => SENDING.includes(tool) && state === "ok");
  const replied: TurnResult =
    explicit && !sent
      ? { outcome: "silent", reason: "nothing-sent", replies: [] }
      : { outcome: "replied", replies: said, continued };
  switch (ending.kind) {
    case "interrupted":
      return {
        outcome: "stopped",
        replies: seen.any && said.length > 0 ? [{ markdown: `${markdown.trimEnd()} …` }] : [],
        continued,
      };
    case "failed": {
      const cause = ending.failure === "image" ? notices.cannotSee : notices.modelFailed[ending.failure];
      const told = text ? `${notices.cutOff}${ending.failure === "overflow" ? "" : ` ${cause}`}` : cause;
      return failed(`model-${ending.failure}`, told, ending.detail);
    }
    case "broke":
      return failed(`agent-${ending.failure}`, notices.external.failed[ending.failure], ending.detail);
    case "length":
      return { ...failed("length", notices.tooLongAnswer), outcome: text ? "replied" : "failed" };
    case "thought":
      return failed(
        "length",
        notices.thoughtTooLong,
        "the model reasoned until its length limit, also with thinking switched off",
      );
    case "tool-loop":
      return failed("tool-loop", notices.toolLoop);
    case "bad-call":
      return failed("bad-tool-call", notices.badToolCall, "the model wrote a tool call that matches no offered tool");
    case "blocked":
      return { outcome: "blocked", reason: "approval", replies: said, continued };
    case "silent":
      return text || sent ? replied : { outcome: "silent", reason: "agent-chose", replies: [] };
    case "empty":
      return sent || explicit ? replied : failed("empty", notices.emptyAnswer);
    case "complete":
      return replied;
  }
}

export function mediaNotices({ notices }: LinkedTurn, problems: ReadAttachment[]): string[] {
  return problems.flatMap(({ name, reading }) =>
    reading.as === "nothing" ? [notices.mediaFailed(name, notices.media[reading.failure])] : [],
  );
}

/** What the answer cannot be trusted to mention. */
export function footnotes({ notices }: LinkedTurn, result: AgentResult): string[] {
  const { ending, blind, sightFailure, refused, summaryRefused } = result;
  const unseen = sightFailure ? notices.sightFailed(notices.modelFailed[sightFailure.kind]) : notices.cannotSee;
  const answered = ending.kind !== "failed" && ending.kind !== "interrupted";
  const notes = [answered && blind && unseen, (refused > 0 || summaryRefused) && notices.historyRefused];
  return [...notes.filter((note) => note !== false), ...(result.notes ?? [])];
}
