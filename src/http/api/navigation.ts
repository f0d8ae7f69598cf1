import { Hono } from "hono";
import * as z from "zod";
import { BadField } from "../../config/changes.ts";
import { WAYS } from "../../config/features/rooms.ts";
import { isTable, type Values } from "../../config/tables.ts";
import type { Gateway } from "../../gateway.ts";
import { valid, type WebEnv } from "./shared.ts";

const way = z.enum(WAYS);
const overrides = z.record(z.string().max(200), way.nullable()).default({});
// `schemes` decides which programs a link may start, so it stays with the file.
const change = z.strictObject({ prefer: way.optional(), platforms: overrides, channels: overrides });

/** How a room's entries open on their platforms. */
export function navigationRoutes({ liveConfig }: Gateway) {
  const inForce = () => {
    const { prefer, platforms, channels } = liveConfig.current.navigation;
    return { prefer, platforms, channels };
  };

  return new Hono<WebEnv>()
    .get("/", (c) => c.json(inForce()))
    .patch("/", valid("json", change), async (c) => {
      const { prefer, ...tables } = c.req.valid("json");
      const known = {
        platforms: liveConfig.definitions.map(({ type }) => type),
        channels: [...liveConfig.current.channels.keys()],
      };
      for (const key of ["platforms", "channels"] as const) {
        const [unknown] = Object.entries(tables[key]).find(([name, way]) => way && !known[key].includes(name)) ?? [];
        if (unknown !== undefined) throw new BadField(`${key}.${unknown}`, `is not one of the ${key}.`);
      }
      await liveConfig.edit((document) =>
        merge(document, "navigation", (navigation) => {
          if (prefer) navigation.prefer = prefer;
          for (const [key, ways] of Object.entries(tables))
            merge(navigation, key, (table) => {
              for (const [name, way] of Object.entries(ways))
                if (way) table[name] = way;
                else delete table[name];
            });
        }),
      );
      return c.json(inForce());
    });
}

/** Leaves no empty table behind. */
function merge(parent: Values, key: string, change: (table: Values) => void): void {
  const table = isTable(parent[key]) ? parent[key] : {};
  change(table);
  if (Object.keys(table).length > 0) parent[key] = table;
  else delete parent[key];
}
