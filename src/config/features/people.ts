import * as z from "zod";
import { amount, count } from "../../contract/index.ts";
import { BOOLEAN, oneId, optional } from "../fields.ts";

const blocked = z.array(oneId("Name each one. Whoever is in no allow list is refused anyway.")).default([]);

export const channelKeys = {
  block_users: blocked.describe("Accounts that are refused everywhere on this channel, whatever else admits them."),
  block_groups: blocked.describe("Groups that are refused, whatever else admits them."),
  allow_linking: optional(
    BOOLEAN,
    "Whether /identity link works here. On by default, unless the caller names the sender, as on native.",
  ),
};

export const sections = {
  identity: z
    .strictObject({
      code_minutes: amount(10, "How long a code from /identity link or /identity erase lasts."),
      max_guesses: count(5, "How many wrong codes one account may try in an hour."),
      max_total_guesses: count(200, "How many wrong codes all accounts together may try in an hour."),
      max_accounts: count(16, "How many accounts one person may link."),
      compact_bytes: count(32 * 2 ** 20, "A database up to this size is written anew after an erasure."),
    })
    .prefault({}),
};
