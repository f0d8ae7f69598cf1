import type { Channel } from "../channels/channel.ts";
import { commandRoute } from "../commands/table.ts";
import type { MessageEvent } from "../contract/index.ts";
import type { Services } from "../runtime/services.ts";
import { checkAccess } from "./access.ts";
import type { Claims } from "./claims.ts";
import { chatIds } from "./conversations.ts";
import { type Route, textOf } from "./messages.ts";
import type { Refusal } from "./refusals.ts";

export type Verdict = { route: Route } | { refusal: Refusal };

/** Decides what a message leads to, before anything is stored, downloaded or run. */
export function admit(services: Services, claims: Claims, channel: Channel, event: MessageEvent): Verdict {
  const text = textOf(event);
  const mayClaim = event.conversation.kind === "private" && event.sender.role === undefined;
  if (mayClaim && claims.redeem(channel, text)) return { route: "claim" };

  const ids = chatIds(services.store, channel.name, event.conversation);
  const access = checkAccess(services.config(), channel.config, event, ids);
  if ("refusal" in access) {
    // The owner who writes before allowing herself looks at the server's output next.
    if (mayClaim) claims.announce(channel);
    return access;
  }
  if (event.addressee === "other") return { refusal: "not-addressed" };
  const route = commandRoute(text);
  if (route) return { route };
  return isAddressed(event) ? { route: "agent" } : { refusal: "not-addressed" };
}

function isAddressed({ conversation, addressee, quote }: MessageEvent): boolean {
  return conversation.kind === "private" || addressee === "self" || quote?.sender?.role === "self";
}
