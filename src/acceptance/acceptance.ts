import { existsSync } from "node:fs";
import type { Config, ConfigFile, SecretOwner } from "../config/config.ts";
import { deadEnds } from "../config/cross-check.ts";
import { dotted, locate } from "../config/findings.ts";
import { absolute, ConfigError, readConfig, readConfigText, resolveConfig } from "../config/load.ts";
import { SecretStore } from "../config/secret-store.ts";
import { definitionOf, isExternal, type Path } from "../config/tables.ts";
import type { Definition } from "../contract/index.ts";
import { type Fingerprint, fingerprintsUnder, randomKey } from "../runtime/fingerprints.ts";
import { Redactor } from "../runtime/redactor.ts";
import { migrations } from "../store/migrations.ts";
import { databasePath } from "../store/open.ts";
import { readUntouched } from "../store/untouched.ts";
import { accessOf, backEndsOf, type Deployed, deployed } from "./deployment.ts";
import type { ChannelReport, Counts, Report, Traffic, Violation } from "./report.ts";
import { trafficOf } from "./traffic.ts";

export interface Demands {
  config: string;
  channelType?: string;
  expect?: Partial<Counts>;
  requireAdmins?: boolean;
  requireCredentials?: boolean;
  requireGroupAllowlist?: boolean;
  /** A database's path, or true for the config's own. */
  db?: string | true;
  /** What fingerprints are made under. Without it, one is made up. */
  key?: string;
}

export interface Surroundings {
  definitions: readonly Definition[];
  env: Record<string, string | undefined>;
}

type Findings = Omit<Report, "ok" | "key">;
/** A violation whose channel is still a name, and whose line may still have to be looked up. */
type Breach = Violation & { path?: Path };

const THIRD_PARTY = "third-party";
const MISCOUNTS = {
  channels: "channel-count",
  agents: "agent-count",
  groups: "group-count",
  links: "link-count",
} as const;

/** Never throws, since an error's words could quote a path or a value. */
export async function checkAcceptance(demands: Demands, surroundings: Surroundings): Promise<Report> {
  const fingerprint = fingerprintsUnder(demands.key ?? randomKey());
  const findings = await examine(demands, surroundings, fingerprint).catch(
    (error): Findings => ({ channels: [], violations: explain(error, demands) }),
  );
  return { ok: findings.violations.length === 0, key: demands.key ? "given" : "random", ...findings };
}

function explain(error: unknown, { config }: Demands): Violation[] {
  if (!(error instanceof ConfigError)) return [{ code: "internal-error" }];
  try {
    readConfigText(absolute(config));
  } catch {
    return [{ code: "config-unreadable" }];
  }
  return error.problems.map(({ line }) => ({ code: "config-invalid", line }));
}

async function examine(
  demands: Demands,
  { definitions, env }: Surroundings,
  fingerprint: Fingerprint,
): Promise<Findings> {
  const file = await readConfig(demands.config, definitions);
  const stored = (name: string): Promise<string | undefined> =>
    readUntouched(databasePath(file.dataDir), (store) => new SecretStore(store, file.dataDir).get(name));
  const config = await resolveConfig(file, { env, stored, redactor: new Redactor() });

  const typeOf = (name: string): string => {
    const definition = definitionOf(file.settings.channels[name]?.type, file.definitions);
    return !definition || isExternal(definition) ? THIRD_PARTY : definition.type;
  };
  const wanted = demands.channelType?.toLowerCase();
  if (wanted !== undefined && wanted !== THIRD_PARTY && !definitionOf(wanted, definitions))
    return { channels: [], violations: [{ code: "unknown-channel-type" }] };
  const chosen = [...config.channels.values()].filter(({ name }) => wanted === undefined || typeOf(name) === wanted);
  const channels = chosen.filter(({ enabled }) => enabled).map((channel) => deployed(channel, config.links));

  const counts: Counts = {
    channels: channels.length,
    agents: new Set(channels.flatMap(({ agents }) => agents)).size,
    groups: channels.flatMap(({ groups }) => groups).length,
    links: channels.flatMap(({ links }) => links).length,
  };
  const path = demands.db === true ? databasePath(file.dataDir) : demands.db;
  const evidence = path === undefined ? undefined : await evidenceIn(absolute(path), channels);
  const breaches: Breach[] = [
    ...miscounts(counts, demands.expect),
    ...channels.flatMap((channel) => [...breachesOf(channel, config, demands)]),
    ...(demands.requireCredentials ? backEndsOf(config, channels).flatMap(missingCredentials) : []),
    ...(demands.requireGroupAllowlist ? shutOut(file, channels) : []),
    ...(evidence?.breaches ?? []),
  ];

  const describe = (channel: Deployed): ChannelReport => ({
    fingerprint: fingerprint("channel", channel.config.name),
    type: typeOf(channel.config.name),
    admins: channel.admins.length,
    users: channel.users.length,
    groups: channel.groups.length,
    links: channel.links.length,
    access: fingerprint("access", accessOf(channel)),
    traffic: evidence?.traffic?.get(channel),
  });
  const byState = Map.groupBy(chosen, ({ enabled, fault }) => (!enabled ? "disabled" : fault ? "faulty" : "ready"));
  return {
    counts,
    statuses: Object.fromEntries([...byState].map(([state, { length }]) => [state, length])),
    channels: channels.map(describe),
    violations: await anonymous(breaches, file, fingerprint),
  };
}

function* miscounts(counts: Counts, expect: Demands["expect"] = {}): Generator<Breach> {
  // Every other check would pass on nothing.
  if (counts.channels === 0 && expect.channels === undefined) yield { code: "no-channels" };
  for (const key of Object.keys(MISCOUNTS) as (keyof Counts)[]) {
    const [expected, actual] = [expect[key], counts[key]];
    if (expected !== undefined && expected !== actual) yield { code: MISCOUNTS[key], expected, actual };
  }
}

function* breachesOf({ config: own, agents, admins }: Deployed, config: Config, demands: Demands): Generator<Breach> {
  const channel = own.name;
  const path = ["channels", channel];
  if (agents.length === 0) yield { code: "channel-without-agent", channel, path };
  if (isUnusable(own, config)) yield { code: "channel-unusable", channel, path };
  if (demands.requireAdmins && admins.length === 0) yield { code: "admins-missing", channel, path };
  if (demands.requireCredentials) yield* missingCredentials(own).map((breach) => ({ ...breach, channel }));
  if (demands.requireGroupAllowlist && own.allow_groups.includes("*"))
    yield { code: "group-allowlist-open", channel, path: [...path, "allow_groups"] };
}

/** Whether it has a fault that is no secret's. Its own `fault` is only the first. */
function isUnusable({ name }: Deployed["config"], { faults }: Config): boolean {
  return faults.some(({ key }) => key === dotted(["channels", name]) || key === dotted(["channels", name, "type"]));
}

function missingCredentials({ secrets }: SecretOwner): Breach[] {
  return Object.values(secrets).flatMap(({ fault }) => (fault ? { code: "credential-missing", line: fault.line } : []));
}

function shutOut({ settings }: ConfigFile, channels: Deployed[]): Breach[] {
  return [...deadEnds(settings)].flatMap(({ path }) => {
    const channel = path[0] === "links" ? settings.links[Number(path[1])]?.channel : undefined;
    const chosen = channels.some(({ config }) => config.name === channel);
    return chosen ? { code: "linked-chat-not-allowed", channel, path } : [];
  });
}

async function evidenceIn(
  path: string,
  channels: Deployed[],
): Promise<{ traffic?: Map<Deployed, Traffic>; breaches: Breach[] }> {
  if (!existsSync(path)) return { breaches: [{ code: "database-missing" }] };
  try {
    const traffic = await readUntouched(path, (store) =>
      store.get<{ user_version: number }>("PRAGMA user_version")?.user_version === migrations.length
        ? new Map(channels.map((channel) => [channel, trafficOf(store, channel.config.name)]))
        : undefined,
    );
    if (!traffic) return { breaches: [{ code: "database-format" }] };
    const silent = channels.filter((channel) => traffic.get(channel)?.answered === 0).map(({ config }) => config.name);
    return {
      traffic,
      breaches: silent.map((channel) => ({ code: "no-answered-traffic", channel, path: ["channels", channel] })),
    };
  } catch {
    return { breaches: [{ code: "database-unreadable" }] };
  }
}

/** A line number says where the fault is to whoever has the file, and nothing to anyone else. */
async function anonymous(
  breaches: Breach[],
  { file, text }: ConfigFile,
  fingerprint: Fingerprint,
): Promise<Violation[]> {
  const places = await locate(
    file,
    text,
    breaches.map(({ path = [] }) => ({ path, message: "" })),
  );
  return breaches.map(({ path, channel, line, ...facts }, index) => ({
    ...facts,
    channel: channel && fingerprint("channel", channel),
    line: path ? places[index]?.line : line,
  }));
}
