// The config is the only record of a room and of who may visit it.
import { isTable, type Values, valueAt } from "../config/tables.ts";
import type { Gateway } from "../gateway.ts";
import { RIGHTS, type Right, RoomRefusal } from "./room.ts";

export interface RoomForm {
  title?: string;
  chats?: { chat: string; label?: string }[];
  share_private?: boolean;
  share_external_agents?: boolean;
}

function tableOf(document: Values, room: string): Values {
  const table = valueAt(document, ["rooms", room]);
  if (!isTable(table)) throw new RoomRefusal("not-found", "There is no such room.");
  return table;
}

/** Keys that the form does not name stay as they are. */
function fill(table: Values, { chats, ...keys }: RoomForm): void {
  for (const [key, value] of Object.entries(keys)) if (value !== undefined) table[key] = value;
  if (!chats) return;
  table.chats = chats.map(({ chat }) => chat);
  const labels = chats.flatMap(({ chat, label }) => (label ? [[chat, label]] : []));
  if (labels.length > 0) table.labels = Object.fromEntries(labels);
  else delete table.labels;
}

export function addRoom({ liveConfig }: Gateway, room: string, form: RoomForm): Promise<void> {
  return liveConfig.edit((document) => {
    if (valueAt(document, ["rooms", room])) throw new RoomRefusal("conflict", "There is a room of that name already.");
    const table: Values = {};
    fill(table, { chats: [], ...form });
    document.rooms = Object.assign(isTable(document.rooms) ? document.rooms : {}, { [room]: table });
  });
}

export function editRoom({ liveConfig }: Gateway, room: string, form: RoomForm): Promise<void> {
  return liveConfig.edit((document) => fill(tableOf(document, room), form));
}

export function removeRoom({ liveConfig }: Gateway, room: string): Promise<void> {
  return liveConfig.edit((document) => {
    tableOf(document, room);
    delete (document.rooms as Values)[room];
    if (Object.keys(document.rooms as Values).length === 0) delete document.rooms;
  });
}

/** Ties a room to a relay account that is online: the only such one, or the one that is named. Gives its name. */
export async function shareRoom(gateway: Gateway, room: string, wanted?: string): Promise<string> {
  const tied = gateway.config().rooms.get(room)?.relay;
  if (tied !== undefined && (wanted ?? tied) === tied) return tied;
  if (!gateway.config().rooms.has(room)) throw new RoomRefusal("not-found", "There is no such room.");
  const online = (gateway.layer()?.relayStates() ?? [])
    .filter(({ state }) => state === "online")
    .map(({ name }) => name);
  if (wanted !== undefined && !gateway.config().relays.has(wanted))
    throw new RoomRefusal("bad-request", "There is no such relay in the config.");
  if (wanted === undefined && online.length > 1)
    throw new RoomRefusal("conflict", `Several relays are online. Choose one of: ${online.join(", ")}.`);
  const relay = wanted ?? online[0];
  if (relay === undefined || !online.includes(relay))
    throw new RoomRefusal("offline", "Sharing needs a relay account that is online. `turnpike status` shows each.");
  await gateway.liveConfig.edit((document) => {
    const table = tableOf(document, room);
    if ((table.relay ?? relay) !== relay)
      throw new RoomRefusal("conflict", "The room is shared through another relay. Unshare it first.");
    table.relay = relay;
  });
  return relay;
}

/** The lists go too, since on the next relay the same names may be other people's. */
export function unshareRoom({ liveConfig }: Gateway, room: string): Promise<void> {
  return liveConfig.edit((document) => {
    const table = tableOf(document, room);
    for (const key of ["relay", ...RIGHTS]) delete table[key];
  });
}

/** One of a room's four lists, as the file has it. */
export function listedIn(table: Values, right: Right): string[] {
  return [table[right] ?? []].flat().map((name) => String(name).trim());
}

/** `check` runs at the moment of the edit. */
export function setRights(
  { liveConfig }: Gateway,
  room: string,
  { account, rights }: { account: string; rights: Right[] },
  check: (table: Values) => void,
): Promise<void> {
  return liveConfig.edit((document) => {
    const table = tableOf(document, room);
    check(table);
    for (const right of RIGHTS) {
      const listed = [table[right] ?? []].flat();
      const others = listed.filter((name) => String(name).trim() !== account);
      const isListed = others.length < listed.length;
      if (isListed !== rights.includes(right)) table[right] = isListed ? others : [...listed, account];
    }
  });
}
