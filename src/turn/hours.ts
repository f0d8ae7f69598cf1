import { HOUR } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { Turn, TurnResult } from "./turn.ts";
import type { Totals } from "./usage.ts";

export interface Sums extends Totals {
  turns: number;
  failed: number;
  /** The turns in which a model wrote something. The two times, counted from arrival, are sums over these. */
  answered: number;
  firstTextMs: number;
  answerMs: number;
}

const SUMS = `total(turns) AS turns, total(failed) AS failed, total(answered) AS answered,
  total(first_text_ms) AS firstTextMs, total(answer_ms) AS answerMs, total(prompt_tokens) AS promptTokens,
  total(cached_tokens) AS cachedTokens, total(completion_tokens) AS completionTokens, total(cost) AS cost`;

/** Adds a turn to its hour, so that charts and metrics never read the turns themselves. Call inside a write. */
export function recordHour(
  { store, clock }: Services,
  { messages, meter }: Turn,
  { outcome, firstTextAt }: TurnResult,
): void {
  const since = (moment: number): number =>
    firstTextAt === undefined ? 0 : Math.max(0, Math.round(moment - messages[0].receivedAt));
  const { promptTokens, cachedTokens, completionTokens, cost } = meter.totals;
  store.run(
    `INSERT INTO hours VALUES (?1, 1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO UPDATE SET turns = turns + 1,
       failed = failed + ?2, answered = answered + ?3, first_text_ms = first_text_ms + ?4, answer_ms = answer_ms + ?5,
       prompt_tokens = prompt_tokens + ?6, cached_tokens = cached_tokens + ?7, completion_tokens = completion_tokens + ?8, cost = cost + ?9`,
    ...[
      Math.floor(clock.now() / HOUR),
      outcome === "failed",
      firstTextAt !== undefined,
      since(firstTextAt ?? 0),
      since(clock.now()),
    ],
    ...[promptTokens, cachedTokens, completionTokens, cost],
  );
}

/** Of the hours that begin from `from` and before `before`. */
export function sumsBetween(store: Store, from: number, before: number): Sums {
  return store.get<Sums>(`SELECT ${SUMS} FROM hours WHERE hour >= ? AND hour < ?`, from / HOUR, before / HOUR) as Sums;
}
