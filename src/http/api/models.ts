import { Hono } from "hono";
import * as z from "zod";
import { listModels } from "../../agents/models/listing.ts";
import { baseUrl } from "../../contract/index.ts";
import type { Gateway } from "../../gateway.ts";
import { diagnose } from "../../reports/doctor.ts";
import { messageOf } from "../../runtime/errors.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

const server = z.strictObject({
  base_url: baseUrl(),
  api_key: z
    .string()
    .trim()
    .regex(/^[ -~]*$/, "must be plain ASCII")
    .optional(),
  /** A configured model whose key is to be used, which happens only for its own address. */
  name: z.string().optional(),
});

export function modelRoutes(gateway: Gateway) {
  const { config, clock } = gateway;
  return new Hono<WebEnv>()
    .post("/find", async (c) => {
      const looks = config().web.model_servers.map((base_url) =>
        listModels(clock, base_url, "").then(
          (models) => [{ base_url, models }],
          () => [],
        ),
      );
      return c.json({ servers: (await Promise.all(looks)).flat() });
    })
    .post("/list", valid("json", server), async (c) => {
      const { base_url, api_key, name = "" } = c.req.valid("json");
      const known = config().models.get(name);
      const key = api_key || (known?.base_url === base_url ? known.api_key : "");
      const models = await listModels(clock, base_url, key).catch((error) => {
        const field = /key/.test(messageOf(error)) ? "api_key" : "base_url";
        throw new Refused(422, messageOf(error), { [field]: messageOf(error) });
      });
      return c.json({ models });
    })
    .post("/:name/test", async (c) => {
      const name = c.req.param("name");
      if (!config().models.has(name)) throw new Refused(404, "There is no such model.");
      return c.json({ findings: await diagnose(gateway, c.req.raw.signal, `models.${name}`) });
    });
}
