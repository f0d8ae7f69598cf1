import type { Gateway } from "../gateway.ts";
import { keepHeard } from "../inbox/heard.ts";
import { textOf } from "../inbox/messages.ts";
import { zonedMinute } from "../runtime/calendar.ts";
import { MINUTE } from "../runtime/clock.ts";
import { answer } from "../turn/answer.ts";
import { type LinkedTurn, notice, type TurnResult } from "../turn/turn.ts";
import { type DueEvent, SCHEDULE } from "./firing.ts";

const LATE_MS = MINUTE;

/** The turn of a reminder or a schedule. */
export async function runDue(gateway: Gateway, turn: LinkedTurn): Promise<TurnResult> {
  const { notices, messages, address, actor, startedAt } = turn;
  const event = messages[0].event as DueEvent;
  const dueAt = zonedMinute(event.sentAt, event.timezone);
  const late = startedAt - event.sentAt > LATE_MS ? [notices.reminders.late(dueAt)] : [];
  const isSchedule = event.id.startsWith(SCHEDULE);
  // The trace would otherwise show it as something that its sender wrote.
  const detail = `${isSchedule ? `The schedule ${event.code}` : "A reminder"}, due ${dueAt}.`;

  if (messages[0].route === "due") {
    const result = await answer(gateway, turn);
    const notes = result.replies.length > 0 ? late.map((plain) => ({ plain })) : [];
    return {
      ...result,
      detail: [result.detail, detail].filter(Boolean).join(" "),
      replies: [...result.replies, ...notes],
    };
  }

  const text = textOf(event);
  const forWhom = address.conversation.kind === "group" && !actor.role ? (actor.name ?? actor.id) : undefined;
  const said = isSchedule ? text : notices.reminders.due(text, forWhom);
  // It goes into the history with the next turn, since one that is running now must find the history as it left it.
  const write = ({ replies }: TurnResult): void => {
    const [sent] = replies;
    if (!sent || !("plain" in sent) || sent.plain === notices.hookFailed) return;
    const heard = {
      sender: { id: actor.id, name: "reminders" },
      text: `Sent to this chat for ${dueAt}: ${sent.plain}`,
    };
    keepHeard(gateway, address.conversation.id, { ...heard, injected: true });
  };
  return { ...notice([said, ...late].join("\n")), detail, write };
}
