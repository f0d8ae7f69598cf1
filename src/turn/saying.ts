import type { Gateway } from "../gateway.ts";
import type { Cancelled } from "../hooks/points.ts";
import { requeueUnclaimed } from "../outbox/deliveries.ts";
import type { Posting } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { countSends } from "../tools/journal.ts";
import { NO_TURN, placeOf, type Turn } from "./turn.ts";

export interface Vetted {
  replies: Reply[];
  /** Why the hooks held some back, if they did. */
  cancelled?: string;
  /** Which hook failed, if one did. */
  failure?: string;
}

/** The replies as the sending hooks leave them. */
export async function vet(gateway: Gateway, turn: Turn, replies: Reply[], byTool = false): Promise<Vetted> {
  if (!gateway.hooks.has("messageSending")) return { replies };
  const vetted: Vetted = { replies: [] };
  for (const reply of replies) {
    const verdict = await vetOne(gateway, turn, reply, byTool);
    if ("cancelled" in verdict) {
      vetted.cancelled = verdict.cancelled;
      if (verdict.failed) vetted.failure = verdict.cancelled;
    } else vetted.replies.push(verdict);
  }
  return vetted;
}

async function vetOne(
  { hooks, media }: Gateway,
  turn: Turn,
  reply: Reply,
  byTool: boolean,
): Promise<Reply | Cancelled> {
  const kind = byTool ? "tool" : "markdown" in reply ? "answer" : "notice";
  const content =
    "attachment" in reply
      ? { text: "", attachment: media.open(turn.address.conversation.id, reply.attachment)?.name }
      : { text: "markdown" in reply ? reply.markdown : reply.plain };
  const hooked = await hooks.run("messageSending", { ...placeOf(turn), kind, ...content });
  if ("cancelled" in hooked) return hooked;
  if ("attachment" in reply) return reply;
  const { text } = hooked.event;
  if (!text.trim()) return { cancelled: "a messageSending hook left no text", failed: false };
  return "markdown" in reply ? { markdown: text } : { ...reply, plain: text };
}

/** Posts what a turn says, and tells whether it is kept for a waiting caller. Call inside a write. */
export function postFor({ store, outbox, callers }: Gateway, turn: Turn, replies: Reply[], posting: Posting): boolean {
  if (turn.id === NO_TURN) {
    outbox.post(turn.address, replies);
    return false;
  }
  const forCaller = turn.messages.every(({ id }) => callers.awaits(id));
  if (!forCaller) requeueUnclaimed(store, turn.id);
  outbox.post(turn.address, replies, { ...posting, turn: turn.id, forCaller });
  return forCaller;
}

/** Says something while the turn goes on. Resolves, once it is stored, with whether the hooks let all of it through. */
export async function sayAside(gateway: Gateway, turn: Turn, wanted: Reply[], byTool: boolean): Promise<boolean> {
  const { store } = gateway;
  // The send's own receipt is already open, by whichever door it came.
  if (byTool && countSends(store, turn.id) > turn.config.tools.max_sends) return false;
  const { replies, cancelled } = await vet(gateway, turn, wanted, byTool);
  await store.insist(() => store.commit(() => postFor(gateway, turn, replies, { aside: true })));
  return cancelled === undefined;
}
