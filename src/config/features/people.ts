import * as z from "zod";
import { amount, count } from "../../contract/index.ts";
import { ids } from "../fields.ts";

export const channelKeys = {
  block_users: ids.describe("Accounts that are refused everywhere on this channel, whatever else admits them."),
  block_groups: ids.describe("Groups that are refused, whatever else admits them."),
};

export const sections = {
  identity: z
    .strictObject({
      code_minutes: amount(10, "How long a code from /identity link lasts."),
      max_guesses: count(5, "How many wrong codes one account may try in an hour."),
    })
    .prefault({}),
};
