import { indexable, matchOf } from "../memory/words.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { Store } from "../store/store.ts";
import type { Passage } from "./passages.ts";

export interface Found {
  /** The file's path within the folder, and the page or section if it has one. */
  source: string;
  text: string;
}

export interface Listed {
  path: string;
  textBytes: number;
  /** Why some or all of it is missing from the index. */
  fault: string | null;
}

export interface Listing {
  /** The last path of the page before. */
  after?: string;
  contains?: string;
  faultsOnly?: boolean;
  limit?: number;
}

export interface Document extends Listed {
  id: number;
  stamp: string;
}

/** A write holds up everything else in the process, so each is kept to about a millisecond. */
export const PASSAGES_AT_ONCE = 16;
const LONGEST_QUERY = 400;
const MOST_TERMS = 32;
/** Ranking takes some microseconds for each passage that has a term, and the commonest terms say the least. */
const MOST_HITS = 5000;

/** Ranks by the rarest terms, and turns to commoner ones only if those are not in this folder. */
export function searchIn(store: Store, folder: string, query: string, limit: number): Found[] {
  const counted = `SELECT count(*) AS hits FROM (SELECT 1 FROM passage_words WHERE passage_words MATCH ? LIMIT ${MOST_HITS})`;
  const terms = [...new Set(matchOf(shorten(query, LONGEST_QUERY))?.match(/"[^"]+"/g))]
    .slice(0, MOST_TERMS)
    .map((term) => ({ term, hits: store.get<{ hits: number }>(counted, term)?.hits ?? 0 }))
    .sort((a, b) => a.hits - b.hits);
  while (terms.length > 0 && limit >= 1) {
    let sum = 0;
    const affordable = terms.filter(({ hits }) => {
      sum += hits;
      return sum <= MOST_HITS;
    });
    const rarest = terms.splice(0, affordable.length).map(({ term }) => term);
    const found = ranked(store, folder, rarest.join(" OR "), limit);
    if (found.length > 0) return found;
  }
  return [];
}

function ranked(store: Store, folder: string, match: string, limit: number): Found[] {
  const sql = `SELECT path, place, text FROM (
      SELECT p.id, d.path, bm25(passage_words) AS score FROM passage_words w
        CROSS JOIN passages p ON p.id = w.rowid CROSS JOIN documents d ON d.id = p.document
      WHERE passage_words MATCH ? AND d.folder = ? AND d.stamp IS NOT NULL ORDER BY score, p.id LIMIT ?
    ) CROSS JOIN passages USING (id) ORDER BY score, id`;
  return store
    .all<Passage & { path: string }>(sql, match, folder, Math.floor(limit))
    .map(({ path, place, text }) => ({ source: oneLine(place ? `${path}, ${place}` : path), text }));
}

export function listIn(store: Store, folder: string, listing: Listing): Listed[] {
  const { after = "", contains = "", faultsOnly = false, limit = 100 } = listing;
  const sql = `SELECT path, text_bytes AS textBytes, fault FROM documents
    WHERE folder = ? AND path > ? AND stamp IS NOT NULL AND instr(lower(path), lower(?)) AND (NOT ? OR fault IS NOT NULL)
    ORDER BY path LIMIT ?`;
  return store.all(sql, folder, after, contains, faultsOnly, limit);
}

/** By path. */
export function documentsIn(store: Store, folder: string): Map<string, Document> {
  const sql =
    "SELECT id, path, stamp, text_bytes AS textBytes, fault FROM documents WHERE folder = ? AND stamp IS NOT NULL";
  return new Map(store.all<Document>(sql, folder).map((document) => [document.path, document]));
}

export function indexedFolders(store: Store): string[] {
  return store.all<{ folder: string }>("SELECT DISTINCT folder FROM documents").map(({ folder }) => folder);
}

/** Starts a version of a file, which no search finds until it is published. */
export function begin(store: Store, folder: string, path: string): Promise<number> {
  return store.note(() => store.run("INSERT INTO documents (folder, path) VALUES (?, ?)", folder, path).id);
}

/** A passage is also found by the name of its file. */
export function append(store: Store, document: number, name: string, passages: Passage[]): Promise<void> {
  return store.note(() => {
    for (const { place, text } of passages) {
      const { id } = store.run("INSERT INTO passages (document, place, text) VALUES (?, ?, ?)", document, place, text);
      store.run("INSERT INTO passage_words (rowid, words) VALUES (?, ?)", id, indexable(`${name}\n${text}`));
    }
  });
}

/** Takes the place of the version before in one step. */
export function publish(store: Store, folder: string, { id, path, stamp, textBytes, fault }: Document): Promise<void> {
  return store.note(() => {
    store.run("UPDATE documents SET stamp = NULL WHERE folder = ? AND path = ?", folder, path);
    store.run("UPDATE documents SET stamp = ?, text_bytes = ?, fault = ? WHERE id = ?", stamp, textBytes, fault, id);
  });
}

/** Puts documents out of the search's reach. `purge` then frees their room. */
export async function withdraw(store: Store, documents: Iterable<Document>): Promise<void> {
  const ids = Array.from(documents, ({ id }) => id);
  const sql = "UPDATE documents SET stamp = NULL WHERE id IN (SELECT value FROM json_each(?))";
  if (ids.length > 0) await store.note(() => store.run(sql, JSON.stringify(ids)));
}

/** Removes what was withdrawn, replaced or left half written. No file of the folder may be under way. */
export async function purge(store: Store, folder: string, signal: AbortSignal): Promise<void> {
  const some = `DELETE FROM passages WHERE id IN (SELECT id FROM passages WHERE document = ? LIMIT ${PASSAGES_AT_ONCE})
    RETURNING id`;
  const removeSome = (document: number): boolean => {
    const removed = store.all<{ id: number }>(some, document);
    for (const { id } of removed) store.run("DELETE FROM passage_words WHERE rowid = ?", id);
    if (removed.length === PASSAGES_AT_ONCE) return true;
    store.run("DELETE FROM documents WHERE id = ?", document);
    return false;
  };
  for (const { id } of store.all<{ id: number }>(
    "SELECT id FROM documents WHERE folder = ? AND stamp IS NULL",
    folder,
  )) {
    do signal.throwIfAborted();
    while (await store.note(() => removeSome(id)));
  }
}
