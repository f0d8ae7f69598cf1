import type { Definition, Json } from "../contract/index.ts";
import { OperatorError } from "../runtime/errors.ts";
import { MASK } from "../runtime/redactor.ts";
import { IMPLICIT_AGENT } from "./cross-check.ts";
import { isChangeable, pathOf, revisionOf } from "./entries.ts";
import { type Editable, fieldsOf, shapeOf } from "./forms.ts";
import { parseReference, secretName } from "./references.ts";
import { NAME, NAME_RULE } from "./schema.ts";
import { definitionOf, isTable, tablesIn, type Values, valueAt, writtenKey } from "./tables.ts";
import { trimPasted } from "./tidy.ts";

/** What a form saves. Keys that it does not name stay as they are, and `null` removes one. */
export interface Change {
  group: Editable;
  name: string;
  /** The entry's, or null for a new one. */
  revision: string | null;
  remove?: boolean;
  /** The platform of a new channel. */
  type?: string;
  values?: Record<string, Json>;
  secrets?: Record<string, string | null>;
}

/** A change that was refused for one of its fields. */
export class BadField extends OperatorError {
  constructor(
    readonly field: string,
    readonly complaint: string,
  ) {
    super(`${field} ${complaint}`);
  }
}

/** The table is no longer the one that the change began from. */
export class StaleChange extends OperatorError {}

/** Applies a change to the document as it is written. Gives the stored secrets that the table no longer refers to. */
export function applyChange(document: Values, change: Change, definitions: readonly Definition[]): string[] {
  const { group, name, revision } = change;
  const path = pathOf(group, name);
  const existing = valueAt(document, path);
  if (revision === null && group !== "links" && group !== "server" && existing !== undefined)
    throw new BadField("name", "is already in use.");
  if (revision !== null && (revision !== revisionOf(existing) || (!isTable(existing) && group !== "server"))) {
    throw new StaleChange("This part of the config has been changed meanwhile, so nothing was saved. Load it again.");
  }
  const table = revision !== null && isTable(existing) ? existing : create(document, change, definitions);
  const before = storedSecretsOf(table);
  if (change.remove) {
    if (Array.isArray(document[group])) document[group].splice(Number(name), 1);
    else delete (document[group] as Values)[name];
    if (Object.keys(document[group] as object).length === 0) delete document[group];
    return before;
  }
  const type = String(table.type).trim();
  setKeys(table, change, definitionOf(type, definitions) ?? definitionOf(type.toLowerCase(), definitions));
  return before.filter((secret) => !storedSecretsOf(table).includes(secret));
}

function storedSecretsOf(table: Values): string[] {
  const references = Object.values(table).map((value) =>
    typeof value === "string" ? parseReference(value) : undefined,
  );
  return references.flatMap((reference) => (reference?.source === "secret" ? reference.target : []));
}

function create(document: Values, { group, name, type }: Change, definitions: readonly Definition[]): Values {
  if (group === "server" || group === "links") {
    const table = group === "server" && isTable(document.server) ? document.server : {};
    document[group] = group === "server" ? table : [...(Array.isArray(document.links) ? document.links : []), table];
    return table;
  }
  if (!NAME.test(name) || name.length > 64 || name in Object.prototype)
    throw new BadField("name", `cannot be used. ${NAME_RULE}`);
  if (group === "channels" && !definitionOf(type, definitions)) throw new BadField("type", "is not a known platform.");
  spellOutDefaults(document, group);
  const tables = tableAt(document, group);
  tables[name] ??= group === "channels" ? { type } : {};
  return tables[name] as Values;
}

function tableAt(parent: Values, key: string): Values {
  if (!isTable(parent[key])) parent[key] = {};
  return parent[key] as Values;
}

/** The only model and the implicit agent need no naming. A second of either would take that away, so it is written down. */
function spellOutDefaults(document: Values, adding: Editable): void {
  const [only, ...others] = tablesIn(document.models);
  const secondModel = adding === "models" && only && others.length === 0;
  if (tablesIn(document.agents).length === 0 && (secondModel || (adding === "agents" && document.channels))) {
    tableAt(tableAt(document, "agents"), IMPLICIT_AGENT);
    for (const [, channel] of tablesIn(document.channels)) channel.agent ??= IMPLICIT_AGENT;
  }
  for (const [, agent] of secondModel ? tablesIn(document.agents) : []) agent.model ??= only?.[0];
}

function setKeys(
  table: Values,
  { group, name, values = {}, secrets = {} }: Change,
  definition: Definition | undefined,
): void {
  const kinds = new Map(fieldsOf(shapeOf(group, definition)).map(({ key, kind }) => [key, kind]));
  const set = (key: string, value: unknown): void => {
    if (value === null) delete table[writtenKey(table, key)];
    else table[writtenKey(table, key)] = value;
  };
  for (const [key, value] of Object.entries(values)) {
    if ((kinds.get(key) ?? "secret") === "secret") throw new BadField(key, "is not a setting that can be given here.");
    if (JSON.stringify(value).includes(MASK)) throw new BadField(key, "has a hidden part. Type the whole value.");
    const items = value === null ? [] : [value].flat();
    if (items.some((item) => typeof item === "object" || (typeof item === "string" && !item.isWellFormed()))) {
      throw new BadField(key, "must be text, a number, true or false, or a list of those.");
    }
    set(key, value);
  }
  for (const [key, value] of Object.entries(secrets)) {
    if (kinds.get(key) !== "secret") throw new BadField(key, "is not a secret setting.");
    if (!isChangeable(table[writtenKey(table, key)]))
      throw new BadField(key, "comes from a variable or a file. Change it there.");
    if (value !== null && trimPasted(value) === "") throw new BadField(key, "is empty.");
    set(key, value === null ? null : `secret:${secretName(name, key)}`);
  }
}
