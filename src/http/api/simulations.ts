import { Hono } from "hono";
import * as z from "zod";
import { isProgram } from "../../config/features/external-agents.ts";
import type { Gateway } from "../../gateway.ts";
import { NO_SUCH, type Scenario, SWITCHED_OFF, scenario, scenarioName } from "../../simulations/scenario.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

const named = z.object({ name: scenarioName });

export function simulationRoutes({ liveConfig, simulations }: Gateway) {
  const saved = async (name: string): Promise<Scenario> => {
    const found = (await simulations()).find(name);
    if (!found) throw new Refused(404, NO_SUCH);
    return found;
  };

  return new Hono<WebEnv>()
    .use((_, next) => {
      if (liveConfig.current.simulations.enabled) return next();
      throw new Refused(404, SWITCHED_OFF);
    })
    .get("/", async (c) => {
      const { agents, channels, links } = liveConfig.current;
      const able = [...agents.values()].filter((agent) => !isProgram(agent)).map(({ name }) => name);
      const choices: { channel: string; chat?: string; agent?: string }[] = [
        ...channels.values().map(({ name, agent }) => ({ channel: name, agent })),
        ...links.map(({ channel, chat, agent }) => ({ channel, chat, agent })),
      ];
      return c.json({
        agents: able,
        links: choices.filter(({ agent = "" }) => able.includes(agent)),
        maxSteps: liveConfig.current.simulations.max_steps,
        scenarios: (await simulations()).list(),
      });
    })
    .post("/run", valid("json", scenario), async (c) =>
      c.json(await (await simulations()).run(c.req.valid("json"), c.req.raw.signal)),
    )
    .get("/scenarios/:name", valid("param", named), async (c) => c.json(await saved(c.req.valid("param").name)))
    .put("/scenarios/:name", valid("param", named), valid("json", scenario), async (c) => {
      const { name } = c.req.valid("param");
      await (await simulations()).save(name, c.req.valid("json"));
      return c.json({ name });
    })
    .delete("/scenarios/:name", valid("param", named), async (c) => {
      const { name } = c.req.valid("param");
      if (await (await simulations()).remove(name)) return c.json({ name });
      throw new Refused(404, NO_SUCH);
    })
    .post("/scenarios/:name/run", valid("param", named), async (c) =>
      c.json(await (await simulations()).run(await saved(c.req.valid("param").name), c.req.raw.signal)),
    );
}
