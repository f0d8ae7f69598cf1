import * as z from "zod";
import { count } from "../../contract/index.ts";
import { FILLED, flag, optional } from "../fields.ts";
import type { Finding } from "../findings.ts";
import type { Values } from "../tables.ts";

export const agentKeys = {
  memory_recall: flag(true, "Whether memories are recalled before each turn."),
  memory_writers: z
    .enum(["admins", "everyone"])
    .default("admins")
    .describe("Who may write the global, agent and channel scopes. Only admins ever share."),
  memory_sensitive: z
    .enum(["never", "private", "always"])
    .default("never")
    .describe("In which chats the agent is given sensitive memories."),
  memory_guesses: z
    .enum(["confirm", "save"])
    .default("confirm")
    .describe("What happens when the agent saves something that the person has not just said."),
};

export const channelKeys = {
  organization: optional(FILLED, "A label. No memory passes between channels whose labels differ."),
};

export const sections = {
  memory: z
    .strictObject({
      recall_bytes: count(600, "The most that is recalled for one turn."),
      max_bytes: count(4000, "The longest memory or note."),
      max_per_account: count(10_000, "How many memories one account may store. No old one is dropped to make room."),
    })
    .prefault({}),
};

/** Labels that differ only in case or spacing would split one organization's memory, with nothing to show why. */
export function* memoryErrors({ channels }: Values): Generator<Finding> {
  const spellings = new Map<string, string>();
  for (const [name, channel] of Object.entries(channels ?? {})) {
    const label: unknown = channel?.organization;
    if (typeof label !== "string") continue;
    const folded = label.toLowerCase().replace(/\s/g, "");
    if (!spellings.has(folded)) spellings.set(folded, label);
    if (spellings.get(folded) === label) continue;
    yield {
      path: ["channels", name, "organization"],
      message: "differs from another channel's only in case or spacing",
      cure: "Spell both alike, or choose clearly different labels.",
    };
  }
}
