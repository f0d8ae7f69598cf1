import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { Content, Memory, Shelf, Shelved, Source } from "./memory.ts";
import { wordsIn } from "./words.ts";

export type Values = Record<string, string | number | boolean | null>;

/** Memories as `m`, each with its shelf as `s`. */
export const SHELVED = "memories m CROSS JOIN memory_shelves s ON s.id = m.shelf";
// Taking one out of the index costs about a millisecond, so for more it is quicker to write the index anew.
const MOST_DELETED_IN_PLACE = 500;

/** No privacy applies here: what a chat or an agent reads goes through `read` in reader.ts. */
export function selectMemories(store: Store, clauses: string, values: Values): Memory[] {
  const sql = `SELECT m.id, s.scope, m.name, m.text, s.visibility, m.pinned, m.sensitive, m.expires_at AS expiresAt,
      m.written_at AS writtenAt, m.author, m.door, m.conversation, m.private,
      m.shelf, s.home, s.account, s.channel, s.chat, s.organization
    FROM ${SHELVED} WHERE ${clauses}`;
  return store
    .all<Memory>(sql, values)
    .map((row) => ({ ...row, pinned: !!row.pinned, sensitive: !!row.sensitive, private: !!row.private }));
}

/**
 * The index keeps each shelf's words apart, so a search never walks through what its reader may not see. In private an
 * account reads its user memories from every chat, so those share one prefix, and a word costs one look-up for all.
 */
export function prefixOf({ shelf, scope, account }: Shelved, inPrivate: boolean): string {
  return inPrivate && scope === "user" ? `u${account}x` : `${shelf}x`;
}

function indexed(memory: Shelved & Pick<Memory, "visibility" | "name" | "text">): string {
  const words = [...new Set(wordsIn(`${memory.name ?? ""} ${memory.text}`))];
  const prefixes = new Set([prefixOf(memory, true), prefixOf(memory, memory.visibility === "private")]);
  return [...prefixes].flatMap((prefix) => words.map((word) => prefix + word)).join(" ");
}

function keyOf({ name, text }: Pick<Content, "name" | "text">): string {
  return (name ?? text).normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
}

/** Whether they say the same, or are the same note. Their digests are then equal too. */
export function isAlike(one: Pick<Content, "name" | "text">, other: Pick<Content, "name" | "text">): boolean {
  return keyOf(one) === keyOf(other) && (one.name === null) === (other.name === null);
}

export function digestOf(content: Pick<Content, "name" | "text">): number {
  return Bun.hash.crc32(keyOf(content));
}

function shelfId(store: Store, { scope, visibility, home, account, channel, chat, organization }: Shelf): number {
  const columns = "scope, visibility, home, account, channel, chat, organization";
  const values = [scope, visibility, home, account, channel, chat, organization];
  return (
    store.get<{ id: number }>(`SELECT id FROM memory_shelves WHERE (${columns}) = (?,?,?,?,?,?,?)`, ...values)?.id ??
    store.run(`INSERT INTO memory_shelves (${columns}) VALUES (?,?,?,?,?,?,?)`, ...values).id
  );
}

/** Stores a new memory, or one in the place of `former`, whose id it keeps. Call inside a write. */
export function putMemory({ store, clock }: Services, memory: Shelf & Source & Content, former?: Memory): Memory {
  if (former) deleteMemory(store, former);
  const { author, door, conversation, pinned, sensitive, expiresAt, name, text } = memory;
  const shelf = shelfId(store, memory);
  const writtenAt = clock.now();
  const { id } = store.run(
    `INSERT INTO memories (id, shelf, author, door, conversation, private, pinned, sensitive, expires_at, written_at,
       digest, name, text) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?)`,
    ...[former?.id ?? null, shelf, author, door, conversation, memory.private, pinned, sensitive, expiresAt, writtenAt],
    ...[digestOf(memory), name, text],
  );
  store.run("INSERT INTO memory_words (rowid, words) VALUES (?, ?)", id, indexed({ ...memory, shelf }));
  return { ...memory, id, shelf, writtenAt };
}

/** `memory` must have been read in the same write, since the index is told which words to drop. */
function deleteMemory(store: Store, memory: Memory): void {
  store.run("DELETE FROM memories WHERE id = ?", memory.id);
  const unindex = "INSERT INTO memory_words (memory_words, rowid, words) VALUES ('delete', ?, ?)";
  store.run(unindex, memory.id, indexed(memory));
  const unshelve = "DELETE FROM memory_shelves WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM memories WHERE shelf = ?1)";
  store.run(unshelve, memory.shelf);
}

/** Either way no trace of their words stays in the index. Call inside the write that read them. */
export function deleteMemories(store: Store, memories: Memory[]): void {
  const rewriting = memories.length > MOST_DELETED_IN_PLACE;
  if (rewriting) store.run("INSERT INTO memory_words (memory_words, rank) VALUES ('secure-delete', 0)");
  for (const memory of memories) deleteMemory(store, memory);
  if (!rewriting) return;
  store.run("INSERT INTO memory_words (memory_words) VALUES ('optimize')");
  store.run("INSERT INTO memory_words (memory_words, rank) VALUES ('secure-delete', 1)");
}
