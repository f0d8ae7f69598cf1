import { OPERATOR } from "../channels/built-in.ts";
import type { Config, RoomConfig } from "../config/config.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import { type AccessList, RIGHTS, type Right, RoomRefusal, type Visitor } from "./room.ts";

/** A visitor in a room, as the config in force has them. */
export interface Visit {
  room: RoomConfig;
  isOwner: boolean;
  /** Their id on the rooms' channel. */
  actor: string;
  rights: Right[];
}

/** Neither name holds a slash, so no guest can be the operator or another relay's guest. */
export function guestId(relay: string, account: string): string {
  return `${relay}/${account}`;
}

export function accountOf(actor: string): string {
  return actor.slice(actor.indexOf("/") + 1);
}

export function accessOf(room: RoomConfig): AccessList {
  const accounts = new Set(RIGHTS.flatMap((right) => room[right]));
  return Object.fromEntries(accounts.values().map((account) => [account, rightsIn(room, account)]));
}

export function rightsIn(room: RoomConfig, account: string): Right[] {
  const listed = RIGHTS.filter((right) => room[right].includes(account));
  return listed.length > 0 ? [...new Set(["view" as const, ...listed])] : [];
}

/** A guest is not told that a room exists if it is closed to them. */
export function admit(config: Config, visitor: Visitor, name: string): Visit {
  const room = config.rooms.get(name);
  if (room && visitor.kind === "owner") return { room, isOwner: true, actor: OPERATOR, rights: [...RIGHTS] };
  if (room && visitor.kind === "guest" && room.relay === visitor.relay) {
    const rights = rightsIn(room, visitor.account);
    if (rights.length > 0) return { room, isOwner: false, actor: guestId(visitor.relay, visitor.account), rights };
  }
  throw new RoomRefusal("not-found", "There is no such room.");
}

export function demand({ rights }: Visit, right: Right): void {
  if (!rights.includes(right)) throw new RoomRefusal("forbidden", `That needs the right to ${right} in this room.`);
}

/** An external agent has a shell, and so the rights of the user that runs Turnpike. */
export function isOpenToGuests(config: Config, room: RoomConfig, agent: string): boolean {
  return room.share_external_agents || !isExternalAgent(config, agent);
}

export function seesPrivateChats({ isOwner, room }: Visit): boolean {
  return isOwner || room.share_private;
}
