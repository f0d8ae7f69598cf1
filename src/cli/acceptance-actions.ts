import { checkAcceptance, type Demands } from "../acceptance/acceptance.ts";
import { type ChannelReport, type Report, type Tally, VIOLATIONS, type Violation } from "../acceptance/report.ts";
import type { Definition } from "../contract/index.ts";
import { OperatorError } from "../runtime/errors.ts";
import { printJson } from "./print.ts";

export interface AcceptanceOptions extends Omit<Demands, "expect" | "key"> {
  expectChannels?: string;
  expectAgents?: string;
  expectGroups?: string;
  expectLinks?: string;
  json?: boolean;
}

const KEY_VARIABLE = "TURNPIKE_FINGERPRINT_KEY";
const SHORTEST_KEY = 16;

/** Returns the exit code. */
export async function accept(options: AcceptanceOptions, definitions: readonly Definition[]): Promise<number> {
  const { env } = process;
  const key = env[KEY_VARIABLE] || undefined;
  if (key && key.length < SHORTEST_KEY)
    throw new OperatorError(`${KEY_VARIABLE} must have at least ${SHORTEST_KEY} characters, or it could be guessed.`);
  const expect = {
    channels: countOf("channels", options.expectChannels),
    agents: countOf("agents", options.expectAgents),
    groups: countOf("groups", options.expectGroups),
    links: countOf("links", options.expectLinks),
  };
  const report = await checkAcceptance({ ...options, expect, key }, { definitions, env });
  if (options.json) printJson(report);
  else console.log(describe(report).join("\n"));
  return report.ok ? 0 : 1;
}

function countOf(what: string, typed: string | undefined): number | undefined {
  if (typed === undefined) return undefined;
  if (!/^\d{1,6}$/.test(typed)) throw new OperatorError(`--expect-${what} takes a whole number, from 0 to 999999.`);
  return Number(typed);
}

function listed(tally: Tally): string {
  const counts = Object.entries(tally).map(([word, count]) => `${word} ${count}`);
  return counts.join(", ") || "none";
}

function describe({ ok, counts, statuses = {}, channels, violations }: Report): string[] {
  return [
    ...(counts ? [`Counts: ${listed(counts)}`, `Channels: ${listed(statuses)}`] : []),
    ...channels.flatMap(describeChannel),
    ...violations.map(describeViolation),
    ok ? "Accepted." : `Not accepted. Violations: ${violations.length}.`,
  ];
}

function describeChannel({ fingerprint, type, access, traffic, ...counts }: ChannelReport): string[] {
  const heading = `${fingerprint}  ${type}: ${listed(counts)}, access ${access}`;
  if (!traffic) return [heading];
  const { messages, answered, ...tallies } = traffic;
  const lines = Object.entries(tallies).map(([what, tally]) => `    ${what}: ${listed(tally)}`);
  return [heading, `    ${listed({ messages, answered })}`, ...lines];
}

function describeViolation({ code, ...facts }: Violation): string {
  const given = Object.entries(facts).flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`));
  return `${code}: ${VIOLATIONS[code]}${given.length > 0 ? ` (${given.join(", ")})` : ""}`;
}
