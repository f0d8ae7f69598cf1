import type { Turn } from "../turn/turn.ts";
import type { AuthRequest } from "./records.ts";

/** What an actor is to a request. An id that stands for several people is nobody's subject. */
export interface Standing {
  requester: boolean;
  subject: boolean;
  admin: boolean;
}

export function standingOf({ actor, address }: Turn, request: AuthRequest): Standing {
  return {
    requester: request.requester === actor.account && request.request.sender.role === actor.role,
    subject: request.subject === actor.account && actor.role === undefined,
    admin: actor.admin && request.channel === address.channel.name,
  };
}

export function isConcerned({ requester, subject, admin }: Standing): boolean {
  return requester || subject || admin;
}
