import type { Store } from "../store/store.ts";
import type { Memory, Shelved } from "./memory.ts";
import { type Reader, readByIds } from "./reader.ts";
import { prefixOf } from "./rows.ts";
import type { Term } from "./words.ts";

export interface Search {
  terms: Term[];
  /** For each word, how many of the newest memories that have it are considered. It bounds the work. */
  depth: number;
  limit: number;
  /** Whether named notes are found too. */
  notes: boolean;
}

const WEAK_WEIGHT = 0.2;
const SHARE_OF_BEST = 0.25;
// Some of the best may turn out to be expired, sensitive or notes.
const CANDIDATES_PER_RESULT = 4;

/**
 * The best first: by how many of the words a memory has and how rare they are, then by age. FTS5's own ranking would
 * visit every memory that has a common word.
 */
export function search(
  store: Store,
  reader: Reader,
  shelves: Shelved[],
  { terms, depth, limit, notes }: Search,
): Memory[] {
  // Without the plus sign, SQLite plans the statement again for each limit.
  const sql = `SELECT json_group_array(rowid) AS ids
    FROM (SELECT rowid FROM memory_words WHERE memory_words MATCH ? ORDER BY rowid DESC LIMIT +?)`;
  const scores = new Map<number, number>();
  const prefixes = [...new Set(shelves.map((shelf) => prefixOf(shelf, reader.inPrivate)))];
  for (const { word, weak } of shelves.length > 0 ? terms : []) {
    const match = prefixes.map((prefix) => `"${prefix}${word}"`).join(" OR ");
    const ids: number[] = JSON.parse(store.get<{ ids: string }>(sql, match, weak ? depth >> 2 : depth)?.ids ?? "[]");
    const weight = Math.log(1 + depth / ids.length) * (weak ? WEAK_WEIGHT : 1);
    for (const id of ids) scores.set(id, (scores.get(id) ?? 0) + weight);
  }

  const scoreOf = (id: number): number => scores.get(id) ?? 0;
  const better = (a: number, b: number): number => scoreOf(b) - scoreOf(a) || b - a;
  const most = limit * CANDIDATES_PER_RESULT;
  // Sorting numbers is far cheaper than sorting thousands of ids by a function.
  const least = Float64Array.from(scores.values()).sort().at(-most) ?? 0;
  const candidates = [...scores.keys()].filter((id) => scoreOf(id) >= least).sort(better);
  const found = readByIds(store, reader, candidates.slice(0, most))
    .filter(({ name }) => notes || name === null)
    .sort((a, b) => better(a.id, b.id));
  return found.filter(({ id }) => scoreOf(id) >= SHARE_OF_BEST * scoreOf(found[0]?.id ?? id)).slice(0, limit);
}
