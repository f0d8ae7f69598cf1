// Third-party adapters. It is loaded only for a config that may name one.
import * as z from "zod";
import type { Clock, Definition } from "../contract/index.ts";
import { messageOf } from "../runtime/errors.ts";
import { MASK } from "../runtime/redactor.ts";
import { definitionFaults } from "./external-definition.ts";
import { type Exports, ExternalModule, ModuleFault } from "./external-module.ts";
import { pathFrom } from "./files.ts";
import { schemas } from "./schema.ts";
import { parseToml } from "./syntax.ts";
import { definitionOf, EXTERNAL, type External, isExternal, OTHER_NAMES, tablesIn, type Values } from "./tables.ts";
import { trimPasted } from "./tidy.ts";

export const isAdapterPath = (type: string): boolean => /\.m?[jt]s$/.test(type);

/** The default export of an adapter's file, with its adapter already loaded, since that too may throw or hang. */
export async function definitionIn(exports: Exports, builtIn: readonly Definition[]): Promise<Definition> {
  const faults = "default" in exports ? definitionFaults(exports.default, builtIn) : ["it has no default export"];
  const invalid = (why: string): ModuleFault =>
    new ModuleFault(`exports no valid definition: ${why}`, "See docs/adapters.md, and run `turnpike verify` on it.");
  if (faults.length > 0) throw invalid(faults.join("; "));
  const definition = exports.default as Definition;
  const createAdapter = await definition.load();
  if (typeof createAdapter !== "function") throw invalid("load() must give the function that makes the adapter");
  return { ...definition, load: async () => createAdapter };
}

/**
 * The built-in ones of `definitions`, and one more for each file that a channel names. A file that cannot be used
 * gets one too, which holds the fault. What `definitions` has from an unchanged file is kept, and not run again.
 */
export async function withExternals(
  configFile: string,
  text: string,
  definitions: readonly Definition[],
  clock: Clock,
): Promise<Definition[]> {
  const parsed = parseToml(text);
  const builtIn = definitions.filter((definition) => !isExternal(definition));
  const tables = "document" in parsed ? tablesIn(parsed.document.channels).map(([, table]) => table) : [];
  const byType = Map.groupBy(tables, ({ type }) => (typeof type === "string" ? trimPasted(type) : ""));

  async function load(type: string, channels: Values[]): Promise<External> {
    const module = new ExternalModule(pathFrom(configFile, type));
    const before = definitionOf(type, definitions);
    const asExternal = (definition: Definition, outcome: Partial<External["source"]>): External => ({
      ...definition,
      type,
      [EXTERNAL]: true,
      source: { ...outcome, revision: module.revision, files: [...module.files] },
    });
    try {
      await module.compile();
      const known = before && isExternal(before) && before.source.revision === module.revision ? before : undefined;
      // Any other fault is cheap to try again, and its cause may lie outside the file.
      if (known?.source.fault?.hung) throw known.source.fault;
      const definition =
        known?.source.definition ?? (await module.run((exports) => definitionIn(exports, builtIn), clock));
      for (const channel of channels) tryOut(definition, channel, module);
      return asExternal(definition, { definition });
    } catch (fault) {
      if (!(fault instanceof ModuleFault)) throw fault;
      return asExternal(standIn(type, channels), { fault });
    }
  }

  const named = [...byType].filter(([type]) => isAdapterPath(type));
  return [...builtIn, ...(await Promise.all(named.map(([type, channels]) => load(type, channels))))];
}

/** A definition's own code runs while the config is checked, where a throw would take every channel with it. */
function tryOut({ settings, webhook }: Definition, channel: Values, module: ExternalModule): void {
  try {
    const { data } = z.object(settings.shape).safeParse(channel);
    if (data) webhook?.used?.(data);
  } catch (error) {
    throw new ModuleFault(`threw while checking settings${module.placeOf(error)}: ${messageOf(error)}`, "Mend it.");
  }
}

/** Accepts whatever keys the channels have. Nothing says which of them are secrets, so it keeps no value. */
function standIn(type: string, channels: Values[]): Definition {
  const isShared = (key: string): boolean => key === "type" || (OTHER_NAMES.get(key) ?? key) in schemas.channel.shape;
  const keys = channels.flatMap(Object.keys).filter((key) => !isShared(key));
  const hidden = z
    .unknown()
    .transform(() => MASK)
    .optional();
  return {
    type,
    name: type,
    settings: z.object(Object.fromEntries(keys.map((key) => [key, hidden]))),
    manifest: { upstream: "", strategy: "port", testedVersion: "", versionRange: "", status: "simulated" },
    sample: {},
    load: () => Promise.reject(new Error("its file cannot be used")),
  };
}
