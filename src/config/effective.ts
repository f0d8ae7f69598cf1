import { MASK, type Redactor } from "../runtime/redactor.ts";
import type { Config, ConfigFile } from "./config.ts";
import { canShow, hiddenParts, parseReference, type SecretSetting, secretSettings } from "./references.ts";
import { isTable, type Values, valueAt } from "./tables.ts";

/** Free-form tables, such as extra_body, may hold credentials that no schema marks. */
const CREDENTIAL_KEY = /(key|token|secret|password|authorization)$/i;

/** The settings in force, shaped like the file and safe to show. */
export function effectiveSettings(configFile: ConfigFile, config: Config, redactor: Redactor): Values {
  const settings = structuredClone({ ...configFile.settings, server: config.server });
  for (const [name, model] of Object.entries(settings.models)) model.concurrency = config.models.get(name)?.concurrency;
  for (const [name, channel] of Object.entries(settings.channels))
    channel.public_url = config.channels.get(name)?.public_url;

  const shown = masked(settings, "", redactor) as Values;
  for (const setting of secretSettings(configFile)) {
    (valueAt(shown, setting.table) as Values)[setting.key] = showSecret(setting, config);
  }
  return shown;
}

function masked(value: unknown, key: string, redactor: Redactor): unknown {
  if (typeof value === "string") return CREDENTIAL_KEY.test(key) ? MASK : redactor.redact(value);
  if (Array.isArray(value)) return value.map((item) => masked(item, key, redactor));
  if (!isTable(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, masked(item, name, redactor)]));
}

function showSecret({ table: [group, name], key, rule, written }: SecretSetting, config: Config): string {
  const owner = (group === "models" ? config.models : config.channels).get(name);
  const resolved = Boolean(valueAt(owner, ["settings", key]) ?? valueAt(owner, [key]));
  const reference = parseReference(written);
  if (reference) return `${reference.source}:${resolved || canShow(reference) ? reference.target : MASK}`;
  if (written === "") return "";
  if (!rule.address || !resolved) return MASK;
  if (hiddenParts(written, rule).length === 0) return written;
  const { protocol, host } = new URL(written);
  return `${protocol}//${MASK}@${host}`;
}
