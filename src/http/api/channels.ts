import { Hono } from "hono";
import * as z from "zod";
import type { LoginView } from "../../channels/login.ts";
import { BadField, checkName } from "../../config/changes.ts";
import { whyReadOnly } from "../../config/edit.ts";
import { definitionOf } from "../../config/tables.ts";
import type { Gateway } from "../../gateway.ts";
import { diagnose } from "../../reports/doctor.ts";
import { recentlyRefused } from "../../reports/refused.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

const starting = z.strictObject({
  type: z.string().optional(),
  method: z.string().optional(),
  admin: z.boolean().optional(),
});

/** The page gets the code as a picture, so it needs no library of its own. */
async function withPicture(view: LoginView): Promise<LoginView & { picture?: string }> {
  if (!view.qr) return view;
  const svg = await (await import("qrcode")).toString(view.qr, { type: "svg", margin: 2 });
  return { ...view, picture: `data:image/svg+xml;base64,${Buffer.from(svg).toBase64()}` };
}

export function channelRoutes(gateway: Gateway) {
  const { logins, liveConfig } = gateway;
  return new Hono<WebEnv>()
    .get("/refused", (c) => c.json({ refused: recentlyRefused(gateway) }))
    .post("/:name/test", async (c) => {
      const name = c.req.param("name");
      if (!liveConfig.current.channels.has(name)) throw new Refused(404, "There is no such channel.");
      return c.json({ findings: await diagnose(gateway, c.req.raw.signal, `channels.${name}`) });
    })
    .post("/:name/login", valid("json", starting), async (c) => {
      const request = c.req.valid("json");
      const name = c.req.param("name");
      // All is checked first, since starting adds the channel to the file.
      const known = liveConfig.current.channels.get(name)?.definition;
      if (!known && request.type === undefined) throw new Refused(404, "There is no such channel.");
      if (!known) checkName(name);
      // A type may also be the path of a file to run, which only the config file may name.
      const definition = known ?? definitionOf(request.type, liveConfig.definitions);
      if (!definition) throw new BadField("type", "is not a known platform.");
      if (!definition.logins?.some(({ id }) => id === (request.method ?? id)))
        throw new BadField("method", `is not a QR login that ${definition.name} has.`);
      const readOnly = whyReadOnly(liveConfig.current.file);
      if (readOnly)
        throw new Refused(
          409,
          `${readOnly} Make it writable, or run turnpike channel login, which prints what to add.`,
        );
      // A new channel is parked until the scan.
      const resumeAlerts = gateway.alerts.watch(name);
      return c.json(await withPicture(await logins.start(name, request).finally(resumeAlerts)));
    })
    .get("/:name/login", async (c) => c.json(await withPicture(logins.get(c.req.param("name")).view)))
    .post("/:name/login/code", valid("json", z.strictObject({ code: z.string().trim().min(1).max(64) })), async (c) => {
      const login = logins.get(c.req.param("name"));
      if (!login.verify(c.req.valid("json").code)) throw new Refused(409, "No code is being asked for.");
      return c.json(await withPicture(login.view));
    })
    .delete("/:name/login", (c) => {
      const login = logins.get(c.req.param("name"));
      login.cancel();
      return c.json(login.view);
    });
}
