import type { MessageEvent, ReplyTarget } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { conversationById } from "../inbox/conversations.ts";
import { insertMessage } from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import { newestReplyTarget } from "../outbox/deliveries.ts";
import { destinationOf } from "../outbox/replies.ts";
import { HOUR, SECOND } from "../runtime/clock.ts";
import { childKey, linkOfRequest } from "./places.ts";
import { type AuthRequest, OPEN, selectRequests } from "./records.ts";

/** What the chat is to be told if a grant does not have the request's turn go on at once. */
export function postponement(gateway: Gateway, request: AuthRequest): string | undefined {
  const link = request.sequel === "child" ? linkOfRequest(gateway, request) : undefined;
  const say = noticesIn(gateway.config().server.language).approval;
  if (link?.resume === "manual") return say.resumeByHand(request.tool, request.code);
  if (link?.resume === "next_message") return say.resumeByMessage(request.tool);
  return link?.resume_delay_seconds ? say.resumeSoon(request.tool, link.resume_delay_seconds) : undefined;
}

/** Follows a grant as the link says, and gives the child if it is queued at once. Call inside a write. */
export function resumeByLink(gateway: Gateway, request: AuthRequest, target?: ReplyTarget): number | undefined {
  const { store, clock, config } = gateway;
  const { resume = "immediate", resume_delay_seconds = 0 } = linkOfRequest(gateway, request) ?? {};
  if (resume === "immediate" && resume_delay_seconds === 0) return queueChild(gateway, request, target);
  const at = resume === "immediate" ? clock.now() + Math.round(resume_delay_seconds * SECOND) : null;
  store.run(
    "UPDATE approvals SET state = 'resumable', resume = ?, resume_at = ?, expires_at = ? WHERE code = ?",
    ...[resume, at, (at ?? clock.now()) + Math.round(config().requests.resume_hours * HOUR), request.code],
  );
  store.afterCommit(() => gateway.approvals.watchExpiry());
  return undefined;
}

/** Resumes what was left for this sender's next message here. Call inside the write that stores it. */
export function resumeOnMessage(gateway: Gateway, conversation: number, event: MessageEvent): void {
  const left = "conversation = ? AND state = 'resumable' AND resume = 'next_message' AND expires_at > ?";
  for (const request of selectRequests(gateway.store, left, conversation, gateway.clock.now())) {
    const { id, role } = request.request.sender;
    if (id === event.sender.id && role === event.sender.role)
      gateway.approvals.resume(request, { id, here: event })?.();
  }
}

/**
 * The child enters as a message of whoever asked, so it has their authority and not the decider's. The request is
 * closed in the same write, so there is never a second. `target` is a later message in the chat where it was asked,
 * which gives a fresher right to reply.
 */
export function queueChild(gateway: Gateway, request: AuthRequest, target?: ReplyTarget): number | undefined {
  const { store, clock, channels, turns } = gateway;
  const { code, answer_in } = request;
  const conversation = conversationById(store, answer_in ?? request.conversation);
  if (!conversation) return undefined;
  if (store.run(`UPDATE approvals SET state = 'granted' WHERE code = ? AND ${OPEN}`, code).changes === 0) return;
  const key = childKey(request);
  // A group's reply token could take a private answer back to the group.
  const { id, replyContext }: ReplyTarget = answer_in
    ? JSON.parse(newestReplyTarget(store, answer_in) ?? JSON.stringify({ id: key }))
    : (target ?? request.request);
  const event = { ...request.request, id, replyContext, conversation: destinationOf({ conversation }).conversation };
  const bot = channels.live(request.channel)?.bot ?? request.channel;
  const child = insertMessage(store, bot, conversation.id, { route: "resume", receivedAt: clock.now(), event }, key);
  store.run("UPDATE approvals SET child = ? WHERE code = ?", child, code);
  store.afterCommit(() => turns.wake(conversation.id));
  return child;
}
