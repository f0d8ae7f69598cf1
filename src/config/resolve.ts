import type { Definition } from "../contract/index.ts";
import { isLocal } from "../runtime/addresses.ts";
import type { ChannelConfig, Config, ConfigFile, ModelConfig, Problem, SecretState } from "./config.ts";
import { pathFrom } from "./files.ts";
import { type Finding, locate } from "./findings.ts";
import { lookUp, type SecretSources } from "./look-up.ts";
import { parseReference, type SecretSetting, secretSettings } from "./references.ts";
import type { ChannelSettings } from "./schema.ts";
import { definitionOf, type Values } from "./tables.ts";

export type { SecretSources } from "./look-up.ts";

const REMOTE_CONCURRENCY = 8;

/** Something that keeps one channel or model from working. */
interface Fault {
  owner: ChannelConfig | ModelConfig;
  secret?: SecretState;
  finding: Finding;
}

/** Looks up the secrets. One that fails is left empty and faults its own channel or model, and nothing else. */
export async function resolveConfig(configFile: ConfigFile, sources: SecretSources): Promise<Config> {
  const { file, text } = configFile;
  const config = withoutSecrets(configFile);
  const faults: Fault[] = [];
  for (const setting of secretSettings(configFile)) {
    const { table, key, written } = setting;
    const owner = (table[0] === "models" ? config.models : config.channels).get(table[1]);
    if (!owner) continue;
    const found = await lookUp(setting, file, sources);
    const values = "settings" in owner && key in owner.settings ? owner.settings : (owner as unknown as Values);
    values[key] = typeof found === "string" ? found : "";
    const secret: SecretState = { written };
    owner.secrets[key] = secret;

    if ("enabled" in owner && !owner.enabled) continue;
    const reference = parseReference(written);
    if (reference?.source === "file" && reference.target) config.secretFiles.push(pathFrom(file, reference.target));
    const failure = found === "" && isNeeded(setting, owner) ? missing(setting, owner) : found;
    if (typeof failure !== "string") faults.push({ owner, secret, finding: { path: [...table, key], ...failure } });
  }
  faults.push(...config.channels.values().filter(lacksPublicUrl).map(publicUrlFault));

  config.faults = await locate(
    file,
    text,
    faults.map(({ finding }) => finding),
  );
  for (const [index, { owner, secret }] of faults.entries()) {
    owner.fault ??= config.faults[index];
    if (secret) secret.fault = config.faults[index];
  }
  return config;
}

/**
 * The faults that an edit to the file would give a channel or model that works. A reference that is unchanged and
 * no longer resolves is not among them: that is how a secret is revoked.
 */
export function breaksWhatWorks(previous: Config, next: Config): Problem[] {
  return (["models", "channels"] as const).flatMap((group) =>
    [...next[group].values()].flatMap(({ name, secrets }) => {
      const before = previous[group].get(name);
      if (!before || before.fault || ("enabled" in before && !before.enabled)) return [];
      return Object.entries(secrets).flatMap(([key, { written, fault }]) =>
        fault && written !== before.secrets[key]?.written ? [fault] : [],
      );
    }),
  );
}

function withoutSecrets({ file, dataDir, settings, definitions, warnings }: ConfigFile): Config {
  const byName = <From, To>(tables: Record<string, From>, build: (table: From, name: string) => To): Map<string, To> =>
    new Map(Object.entries(tables).map(([name, table]) => [name, build(table, name)]));
  return {
    ...settings,
    file,
    server: { ...settings.server, data_dir: dataDir },
    models: byName(settings.models, (model, name) => {
      const concurrency = model.concurrency ?? (isLocal(new URL(model.base_url)) ? 1 : REMOTE_CONCURRENCY);
      return { ...model, name, concurrency, secrets: {} };
    }),
    agents: byName(settings.agents, (agent, name) => ({ ...agent, name })),
    channels: byName(settings.channels, ({ type, ...keys }, name) => {
      const definition = definitionOf(type, definitions) as Definition;
      const { own = [], shared = [] } = Object.groupBy(Object.entries(keys), ([key]) =>
        key in definition.settings.shape ? "own" : "shared",
      );
      return {
        ...(Object.fromEntries(shared) as ChannelSettings),
        public_url: keys.public_url ?? settings.server.public_url,
        name,
        definition,
        settings: Object.fromEntries(own),
        secrets: {},
      };
    }),
    warnings,
    faults: [],
    secretFiles: [],
  };
}

function webhookInUse({ definition: { webhook }, settings }: ChannelConfig): Definition["webhook"] {
  return (webhook?.used?.(settings) ?? true) ? webhook : undefined;
}

function isNeeded({ key, rule }: SecretSetting, owner: Fault["owner"]): boolean {
  return rule.required === true || ("definition" in owner && webhookInUse(owner)?.credential === key);
}

function missing({ key, rule }: SecretSetting, owner: Fault["owner"]): Pick<Finding, "message" | "cure"> {
  const what = rule.format ? ` It is ${rule.format.expected}.` : "";
  const where = "definition" in owner && owner.definition.consoleUrl ? ` See ${owner.definition.consoleUrl}` : "";
  return { message: "is missing", cure: `Add ${key} = "env:NAME", "file:PATH" or "secret:NAME".${what}${where}` };
}

function lacksPublicUrl(channel: ChannelConfig): boolean {
  return channel.enabled && !channel.public_url && webhookInUse(channel)?.registers === true;
}

function publicUrlFault(owner: ChannelConfig): Fault {
  const cure = "Set public_url under [server] to the address at which the platform can reach Turnpike.";
  return {
    owner,
    finding: { path: ["channels", owner.name], message: "receives by webhook but has no public_url", cure },
  };
}
