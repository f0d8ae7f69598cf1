import type { ModelUse } from "../agents/agent.ts";
import type { Usage } from "../agents/models/model.ts";
import type { Config } from "../config/config.ts";
import { localDay } from "../runtime/calendar.ts";
import type { Services } from "../runtime/services.ts";
import { failure, type LinkedTurn, type Turn, type TurnResult } from "./turn.ts";

export interface Totals extends Usage {
  cost: number;
}

/** Adds up what one turn's requests use. */
export class Meter {
  readonly totals: Totals = { promptTokens: 0, cachedTokens: 0, completionTokens: 0, cost: 0 };
  /** The last one that was asked, if any was. */
  model: string | undefined;
  ms = 0;

  constructor(private readonly config: Config) {}

  readonly add = ({ model, ms, promptTokens, cachedTokens, completionTokens }: ModelUse): void => {
    const { input_price = 0, cached_price = input_price, output_price = 0 } = this.config.models.get(model) ?? {};
    const fresh = Math.max(0, promptTokens - cachedTokens);
    this.totals.promptTokens += Math.round(promptTokens);
    this.totals.cachedTokens += Math.round(cachedTokens);
    this.totals.completionTokens += Math.round(completionTokens);
    this.totals.cost += (fresh * input_price + cachedTokens * cached_price + completionTokens * output_price) / 1e6;
    this.model = model;
    this.ms += ms;
  };
}

/** The channel and sender of the row that sums an agent's day, so that a limit need not add up every sender's. */
const EVERYONE = ["", ""];

/** Adds to the day's totals of the turn's agent and actor. Call inside a write. */
export function recordUsage({ store, clock }: Services, { agent, address, actor, config, meter }: Turn): void {
  if (agent === undefined || meter.model === undefined) return;
  const { promptTokens, cachedTokens, completionTokens, cost } = meter.totals;
  store.run(
    `INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8), (?1, ?2, ?9, ?10, ?5, ?6, ?7, ?8)
     ON CONFLICT DO UPDATE SET prompt_tokens = prompt_tokens + ?5,
       cached_tokens = cached_tokens + ?6, completion_tokens = completion_tokens + ?7, cost = cost + ?8`,
    ...[agent, localDay(clock.now(), config.server.timezone), address.channel.name, actor.id],
    ...[promptTokens, cachedTokens, completionTokens, cost, ...EVERYONE],
  );
}

export type Period = "daily" | "monthly";

/** What the turn's agent has used so far, for everyone or for its actor alone. */
export function usedIn(
  { store, clock }: Services,
  { agent, address, actor, config }: LinkedTurn,
  period: Period,
  own: boolean,
): Totals {
  const today = localDay(clock.now(), config.server.timezone);
  const first = period === "daily" ? today : `${today.slice(0, 7)}-01`;
  // A look-up for each day, since a range of days would take in every sender's rows.
  return store.get<Totals>(
    `WITH RECURSIVE days (day) AS (SELECT ?2 UNION ALL SELECT date(day, '+1 day') FROM days WHERE day < ?3)
     SELECT total(prompt_tokens) AS promptTokens, total(cached_tokens) AS cachedTokens,
       total(completion_tokens) AS completionTokens, total(cost) AS cost
     FROM usage WHERE agent = ?1 AND day IN days AND channel = ?4 AND sender = ?5`,
    ...[agent, first, today, ...(own ? [address.channel.name, actor.id] : EVERYONE)],
  ) as Totals;
}

/** The ending for a turn that a limit does not let begin. One that has begun may finish past its limit. */
export function limitReached(services: Services, turn: LinkedTurn): TurnResult | undefined {
  const settings = turn.config.agents.get(turn.agent);
  for (const prefix of turn.actor.admin ? ([""] as const) : (["", "sender_"] as const)) {
    for (const period of ["monthly", "daily"] as const) {
      for (const unit of ["tokens", "cost"] as const) {
        const key = `${prefix}${period}_${unit}` as const;
        const limit = settings?.[key];
        if (limit === undefined) continue;
        const used = usedIn(services, turn, period, prefix !== "");
        if ((unit === "cost" ? used.cost : used.promptTokens + used.completionTokens) < limit) continue;
        return failure(
          "limit",
          turn.notices.limitReached(period, prefix !== ""),
          `agents.${turn.agent}.${key} has been reached`,
        );
      }
    }
  }
  return undefined;
}
