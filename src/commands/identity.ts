import { notice } from "../turn/turn.ts";
import { type Family, simple } from "./command.ts";

export const whoami = simple(
  "The person's ids, and this chat's.",
  (_, { notices, actor, address: { channel, conversation } }) =>
    notice(notices.whoami({ ...conversation, account: actor.id, admin: actor.admin, channel: channel.name })),
);

export const identity: Family = {};
