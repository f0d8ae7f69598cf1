import type { Door } from "../commands/command.ts";
import type { Json } from "../contract/index.ts";
import { localMinute } from "../runtime/calendar.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { quoted } from "../turn/labels.ts";
import type { Rules } from "./fields.ts";
import type { Memory } from "./memory.ts";

/** A memory as a command shows it. For an agent it is one line that begins with its id, by which a purge knows it. */
export function lineOf(
  memory: Memory,
  door: Door,
  { words, timezone }: Rules,
  longest = Number.POSITIVE_INFINITY,
): string {
  const { id, scope, name, visibility, pinned, sensitive, expiresAt } = memory;
  const facts = [
    scope,
    words.visibility[visibility],
    pinned && words.pinned,
    sensitive && words.sensitive,
    expiresAt !== null && words.until(localMinute(expiresAt, timezone)),
  ];
  const text = shorten(memory.text, longest);
  const shown = door === "agent" ? quoted(text) : Number.isFinite(longest) ? oneLine(text) : text;
  return `#${id} (${facts.filter(Boolean).join(", ")}) ${name === null ? "" : `${name}: `}${shown}`;
}

/** Who wrote it and where is left out, since a shared memory's readers are not to learn that. */
export function dataOf({ id, scope, name, text, visibility, pinned, sensitive, expiresAt, writtenAt }: Memory): Json {
  return { id, scope, name, text, visibility, pinned, sensitive, expiresAt, writtenAt };
}
