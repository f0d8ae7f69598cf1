import { Hono } from "hono/tiny";
import type { Gateway } from "../gateway.ts";
import type { PeopleFilter } from "../people/directory.ts";
import type { WithServer } from "./routes.ts";

const directory = (): Promise<typeof import("../people/directory.ts")> => import("../people/directory.ts");

/** What `turnpike people` may ask. A person is named by one of their accounts, as `CHANNEL:ID`. */
export function peopleControl(gateway: Gateway): Hono<WithServer> {
  const { store, identities } = gateway;
  const app = new Hono<WithServer>();
  app.post("/list", async (c) => c.json((await directory()).listPeople(store, await c.req.json<PeopleFilter>())));

  app.post("/compact", async (c) => {
    await (await identities.erasures()).compact();
    return c.json({ bytes: store.bytes });
  });

  app.post("/:action{find|export|erase}", async (c) => {
    const members = (await directory()).findPerson(store, (await c.req.json<{ account: string }>()).account);
    const action = c.req.param("action");
    if (action === "find") return c.json(members);
    if (action === "erase") return c.json(await (await identities.erasures()).erase(members[0]));
    const { exportStream } = await import("../people/export.ts");
    return new Response(exportStream(gateway, members), { headers: { "content-type": "application/json" } });
  });
  return app;
}
