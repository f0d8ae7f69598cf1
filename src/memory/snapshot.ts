import type { InputPart } from "../agents/agent.ts";
import type { Gateway } from "../gateway.ts";
import { shorten } from "../runtime/text.ts";
import type { Store } from "../store/store.ts";
import { nameOf, quoted } from "../turn/labels.ts";
import type { Window } from "../turn/sessions.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import { record } from "./audit.ts";
import type { Memory, Scope } from "./memory.ts";
import { barredAmong, newest, type Reader, readerOf, shelvesOf } from "./reader.ts";
import { search } from "./search.ts";
import { termsOf } from "./words.ts";

type Recalled = InputPart & { tag: "memory" };

const RECALLED_SCOPES: Scope[] = ["conversation", "user", "channel", "agent"];
// These are counted before what the history holds is left out, so a long chat does not dredge up ever more.
const MOST_PINNED = 50;
const MOST_RELEVANT = 8;
const MOST_RECENT = 4;
const MOST_TERMS = 16;
const DEPTH = 200;
const LEAST_SHOWN = 20;

/** Draws a turn's snapshot, and records it. */
export async function recall(gateway: Gateway, turn: LinkedTurn, window: Window, said: string): Promise<InputPart[]> {
  const { store } = gateway;
  const reader = (): Reader => readerOf(gateway, turn, null, "agent");
  const drawn = fit(unheld(candidates(store, reader(), said), window), turn);
  if (drawn.length === 0) return [];
  const idsOf = (parts: Recalled[]): number[] => parts.map(({ memory }) => memory);
  const write = (): Recalled[] => {
    // A purge that ran since they were drawn has not known of this turn.
    const barred = barredAmong(store, reader(), idsOf(drawn));
    const parts = drawn.filter(({ memory }) => !barred.includes(memory));
    record(store, turn, "agent", "recalled", idsOf(parts));
    return parts;
  };
  return store.insist(() => store.note(write));
}

/** Pinned first, then by relevance, then by age. */
export function candidates(store: Store, reader: Reader, said: string): Memory[] {
  const shelves = shelvesOf(store, reader, RECALLED_SCOPES);
  if (shelves.length === 0) return [];
  const terms = termsOf(said).slice(0, MOST_TERMS);
  const pinned = newest(store, reader, shelves, { clauses: "m.pinned AND m.name IS NULL", limit: MOST_PINNED });
  const relevant = search(store, reader, shelves, { terms, depth: DEPTH, limit: MOST_RELEVANT, notes: false });
  const recent = newest(store, reader, shelves, { clauses: "m.name IS NULL", limit: MOST_RECENT });
  return [...new Map([...pinned, ...relevant, ...recent].map((memory) => [memory.text, memory])).values()];
}

/** A memory that has changed since the history was given it counts as new. */
function unheld(memories: Memory[], { entries }: Window): Memory[] {
  if (memories.length === 0) return [];
  const parts = entries.flatMap((entry) => (entry.role === "user" ? entry.parts : []));
  const recalled = new Set(parts.flatMap((part) => (part.tag === "memory" ? `${part.memory} ${part.digest}` : [])));
  const results = entries.flatMap((entry) => (entry.role === "tool" && entry.text.includes("#") ? entry.text : []));
  return memories.filter(({ id, text }) => {
    const whole = quoted(text);
    return !recalled.has(`${id} ${Bun.hash.crc32(text)}`) && !results.some((result) => result.includes(whole));
  });
}

/** As many as the budget takes, in their order. One that could never fit is cut to half of it. */
function fit(memories: Memory[], { config, actor }: LinkedTurn): Recalled[] {
  const budget = config.memory.recall_bytes;
  const sizeOf = (line: string): number => Buffer.byteLength(line) + 1;
  const parts: Recalled[] = [];
  let room = budget;
  for (const { id, scope, text } of memories) {
    const about = scope === "user" ? ` of ${nameOf(actor)}` : "";
    const lineOf = (length: number): string => `[Memory #${id}${about}: ${quoted(shorten(text, length))}]`;
    let length = text.length;
    if (sizeOf(lineOf(length)) > budget) {
      while (length > LEAST_SHOWN && sizeOf(lineOf(length)) > budget / 2) length = Math.floor(length * 0.8);
    }
    const line = lineOf(length);
    if (sizeOf(line) > room) continue;
    room -= sizeOf(line);
    parts.push({ tag: "memory", text: line, memory: id, digest: Bun.hash.crc32(text) });
  }
  return parts;
}
