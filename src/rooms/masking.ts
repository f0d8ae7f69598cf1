// Ids reach text too: a model is told a nameless sender's, and a platform may spell a mention with one.
import { ROOMS } from "../channels/built-in.ts";
import type { Config } from "../config/config.ts";
import type { Services } from "../runtime/services.ts";
import type { AttachedChat } from "./chats.ts";
import type { Fact } from "./records.ts";

export type Mask = (text: string) => string;

// A shorter one is often a small number, and would hide that wherever it stands.
const SHORTEST_ID = 4;
const SHORTEST_MESSAGE_ID = 8;
const CODE = /[A-Z\d]{4,}/g;
const RUN = /[\w@:/.=+$!-]{4,256}/g;
// How JSON spells a line break and the like. It ends in a letter or a digit, and yet a new word begins behind it.
const ESCAPE = /\\(?:[bfnrt]|u[\da-fA-F]{4})/g;

/** An id that is an ordinary word cannot be told from that word. */
function isDistinctive(id: string): boolean {
  return id.length >= SHORTEST_ID && /[^\p{L}]/u.test(id);
}

export function maskOf(ids: Iterable<string>, mark: string): Mask {
  const longestFirst = [...new Set(ids)].filter(Boolean).sort((a, b) => b.length - a.length);
  if (longestFirst.length === 0) return (text) => text;
  const start = `(?:(?<![A-Za-z\\d])|(?<=${ESCAPE.source}))`;
  const pattern = new RegExp(`${start}(?:${longestFirst.map(RegExp.escape).join("|")})(?![A-Za-z\\d])`, "g");
  return (text) => text.replace(pattern, () => mark);
}

/** The ids and codes that `texts` hold, of all that this node knows for the room's chats. */
export function idsIn({ store, config }: Services, chats: AttachedChat[], facts: Fact[], texts: string[]): string[] {
  const written = texts.join("\n");
  const unescaped = written.replace(ESCAPE, " ");
  const all = unescaped === written ? written : `${written}\n${unescaped}`;
  const channels = JSON.stringify([...new Set([ROOMS, ...chats.map(({ channel }) => channel.name)])]);
  const senders = store.all<{ id: string }>(
    `SELECT sender AS id FROM accounts WHERE channel IN (SELECT value FROM json_each(?))
     AND sender IN (SELECT value FROM json_each(?))`,
    ...[channels, JSON.stringify([...candidatesIn(all)])],
  );
  const known = [
    ...senders.map(({ id }) => id),
    ...configuredIds(config()),
    ...chats.flatMap(({ ids }) => ids),
    ...facts.flatMap(({ sender, conversation, platformId }) => [
      sender?.id ?? "",
      conversation.chat,
      ...[conversation.thread ?? "", platformId ?? ""].filter(({ length }) => length >= SHORTEST_MESSAGE_ID),
    ]),
  ];
  const codes = store
    .all<{ code: string }>(
      "SELECT code FROM approvals WHERE code IN (SELECT value FROM json_each(?))",
      JSON.stringify(all.match(CODE) ?? []),
    )
    .map(({ code }) => code);
  const spellings = [...new Set(known)].filter(isDistinctive).flatMap((id) => [id, JSON.stringify(id).slice(1, -1)]);
  return [...new Set([...spellings, ...codes])].filter((id) => all.includes(id));
}

function configuredIds({ channels }: Config): string[] {
  return [...channels.values()].flatMap((channel) => [
    channel.name,
    ...[channel.admins, channel.allow_users, channel.allow_groups, channel.block_users, channel.block_groups].flat(),
  ]);
}

/** Each run of characters that could be an id: whole, without the signs round it, and word by word. */
function candidatesIn(text: string): Set<string> {
  const found = new Set<string>();
  for (const run of new Set(text.match(RUN))) {
    if (!isDistinctive(run)) continue;
    const bare = run.replace(/[.:!]+$/, "");
    for (const form of [run, bare, bare.replace(/^@/, ""), ...run.split(/[^\w-]+/)])
      if (isDistinctive(form)) found.add(form);
  }
  return found;
}
