import { Hono } from "hono";
import * as z from "zod";
import { webhookPath } from "../../channels/channel.ts";
import { BadField, type Change, StaleChange, StillUsed } from "../../config/changes.ts";
import { ConfigError, describeProblem } from "../../config/config.ts";
import { ReadOnlyConfig, whyReadOnly } from "../../config/edit.ts";
import { type Entry, type EntrySources, entriesOf } from "../../config/entries.ts";
import { dotted } from "../../config/findings.ts";
import { EDITABLE, type Editable, type Field, fieldsOf, platformForm, shapeOf } from "../../config/forms.ts";
import { configError, readConfigText } from "../../config/load.ts";
import { ChannelRefused, saveChange } from "../../config/saving.ts";
import { parseToml } from "../../config/syntax.ts";
import { valueAt } from "../../config/tables.ts";
import type { Gateway } from "../../gateway.ts";
import { isFor, isPublicPath } from "../routes.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

const LARGEST_SECRET = 64 * 1024;

const place = z.object({ group: z.enum(EDITABLE), name: z.string().max(200) });
const saving = z.strictObject({
  revision: z.string().nullable(),
  type: z.string().optional(),
  values: z.record(z.string(), z.json()).optional(),
  secrets: z.record(z.string(), z.string().max(LARGEST_SECRET).nullable()).optional(),
});
const removing = z.object({ revision: z.string() });

const byGroup = <T>(make: (group: Editable) => T): Record<Editable, T> =>
  Object.fromEntries(EDITABLE.map((group) => [group, make(group)])) as Record<Editable, T>;

export function configRoutes(gateway: Gateway) {
  const { liveConfig, redactor } = gateway;
  let lastSave: Promise<unknown> = Promise.resolve();
  const save = (change: Change): ReturnType<typeof saveChange> => {
    const saved = lastSave.then(() => saveChange(gateway, change)).catch((error) => refuse(error, change));
    lastSave = saved.catch(() => {});
    return saved;
  };
  const isSet: EntrySources["isSet"] = (group, name, key) => {
    const owner = group === "links" || group === "server" ? undefined : liveConfig.current[group].get(name);
    return Boolean(valueAt(owner, [key]) || valueAt(owner, ["settings", key]));
  };

  return new Hono<WebEnv>()
    .get("/forms", (c) =>
      c.json({
        fields: byGroup((group): Field[] => fieldsOf(shapeOf(group), group)),
        platforms: liveConfig.definitions.map(platformForm),
      }),
    )
    .get("/", async (c) => {
      const { file, channels } = liveConfig.current;
      const text = readConfigText(file);
      const parsed = parseToml(text);
      if ("finding" in parsed) throw new Refused(409, (await configError(file, text, [parsed.finding])).message);
      const sources = { definitions: liveConfig.definitions, redactor, isSet };
      const webhooks = [...channels.values()]
        .filter(({ definition: { webhook }, settings }) => webhook && (webhook.used?.(settings) ?? true))
        .map(({ name, definition, public_url = "" }) => [
          name,
          public_url + webhookPath(definition.type, encodeURIComponent(name)),
        ]);
      return c.json({
        file,
        readOnly: whyReadOnly(file),
        entries: byGroup((group): Entry[] => entriesOf(parsed.document, group, sources)),
        /** By channel. Only a path, where no public_url is set. */
        webhooks: Object.fromEntries(webhooks) as Record<string, string>,
      });
    })
    .put("/:group/:name", valid("param", place), valid("json", saving), async (c) => {
      const change = { ...c.req.valid("param"), ...c.req.valid("json") };
      const publicUrl = URL.parse(String(change.values?.public_url));
      if (publicUrl && isFor([publicUrl], c.req.raw.headers) && !isPublicPath(liveConfig.current, c.req.path)) {
        const cure = 'Give another, or first set public_paths = ["/*"] under [server] in the config file.';
        throw new BadField("public_url", `is this page's own host, which would then serve only webhooks. ${cure}`);
      }
      return c.json({ health: await save(change) });
    })
    .delete("/:group/:name", valid("param", place), valid("query", removing), async (c) => {
      const { group, name } = c.req.valid("param");
      if (group === "server") throw new Refused(400, "The server's settings cannot be removed.");
      await save({ group, name, ...c.req.valid("query"), remove: true });
      return c.json({ removed: name });
    });
}

/** Each of a save's failures as an answer, with what concerns the saved table put beside its field. */
function refuse(error: unknown, { group, name, secrets = {} }: Change): never {
  if (error instanceof StaleChange) throw new Refused(409, error.message);
  if (error instanceof StillUsed) throw new Refused(400, error.message);
  if (error instanceof ReadOnlyConfig)
    throw new Refused(409, `${error.message} Nothing was saved. Edit the file by hand, or make it writable.`);
  if (error instanceof ChannelRefused) {
    const fields = Object.keys(secrets).flatMap((key) => (secrets[key] ? [[key, "was not accepted."]] : []));
    throw new Refused(422, `Nothing was saved: ${error.message}`, Object.fromEntries(fields));
  }
  if (!(error instanceof ConfigError)) throw error;
  const prefix = `${dotted(group === "links" || group === "server" ? [group] : [group, name])}.`;
  const fields = error.problems.flatMap(({ key, message, cure }) =>
    key?.startsWith(prefix) ? [[key.slice(prefix.length), `${message}.${cure ? ` ${cure}` : ""}`]] : [],
  );
  const lines = new Set(error.problems.map((problem) => describeProblem({ ...problem, line: undefined })));
  throw new Refused(400, [...lines].join("\n"), Object.fromEntries(fields));
}
