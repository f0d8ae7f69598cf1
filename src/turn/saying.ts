import type { Gateway } from "../gateway.ts";
import type { Reply } from "../outbox/replies.ts";
import { placeOf, type Turn } from "./turn.ts";

/** The replies as the sending hooks leave them, and the reason if they cancelled any. */
export async function vet(
  { hooks, media }: Gateway,
  turn: Turn,
  replies: Reply[],
  byTool = false,
): Promise<{ replies: Reply[]; cancelled?: string }> {
  if (!hooks.has("messageSending")) return { replies };
  const vetted: { replies: Reply[]; cancelled?: string } = { replies: [] };
  for (const reply of replies) {
    const text = "markdown" in reply ? reply.markdown : "plain" in reply ? reply.plain : "";
    const attachment =
      "attachment" in reply ? media.open(turn.address.conversation.id, reply.attachment)?.name : undefined;
    if (!text.trim() && attachment === undefined) continue;
    const kind = byTool ? "tool" : "markdown" in reply ? "answer" : "notice";
    const hooked = await hooks.run("messageSending", { ...placeOf(turn), text, kind, attachment });
    if ("cancelled" in hooked) vetted.cancelled = hooked.cancelled;
    else if ("attachment" in reply) vetted.replies.push(reply);
    else
      vetted.replies.push(
        "markdown" in reply ? { markdown: hooked.event.text } : { ...reply, plain: hooked.event.text },
      );
  }
  return vetted;
}

export function isAwaited({ callers }: Gateway, { messages }: Turn): boolean {
  return messages.every(({ id }) => callers.awaits(id));
}

/** Says something while the turn goes on. Resolves, once it is stored, with whether the hooks let all of it through. */
export async function sayAside(gateway: Gateway, turn: Turn, wanted: Reply[], byTool: boolean): Promise<boolean> {
  const { store, outbox } = gateway;
  const { replies, cancelled } = await vet(gateway, turn, wanted, byTool);
  const post = (): void =>
    outbox.post(turn.address, replies, { turn: turn.id, aside: true, forCaller: isAwaited(gateway, turn) });
  await store.insist(() => store.commit(post));
  return cancelled === undefined;
}
