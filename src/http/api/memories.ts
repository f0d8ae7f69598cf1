import { Hono } from "hono";
import * as z from "zod";
import type { Gateway } from "../../gateway.ts";
import { MemoryRefusal } from "../../memory/fields.ts";
import { type Content, type Memory, SCOPES } from "../../memory/memory.ts";
import {
  browseMemories,
  editMemory,
  findMemory,
  forgetMemory,
  isConfidential,
  isShareable,
  publishMemory,
  type Readership,
  shareMemory,
} from "../../memory/operator.ts";
import { accountById, type Who, whoIs } from "../../people/accounts.ts";
import { byId, listing, rowId, searched } from "./listings.ts";
import { Refused, valid, type WebEnv } from "./shared.ts";

export type MemoryWords = Pick<Content, "name" | "text">;

export interface MemoryView
  extends Pick<Memory, "id" | "scope" | "visibility" | "channel" | "chat" | "door" | "writtenAt">,
    Omit<Content, keyof MemoryWords> {
  /** Absent from a list if they are private or sensitive. */
  words?: MemoryWords;
  author?: Who;
  agent?: string;
  shareable: boolean;
}

const filter = listing.extend({
  scope: z.enum(SCOPES).optional(),
  visibility: z.enum(["private", "chat", "shared"]).optional(),
  person: rowId.optional(),
  search: searched,
  /** Whether the search looks into private and sensitive text. */
  confidential: z.stringbool().default(false),
  cursor: rowId.optional(),
});

const content = z.strictObject({
  text: z.string(),
  pinned: z.boolean().optional(),
  sensitive: z.boolean().optional(),
  expires: z.string().max(100).optional(),
});
const readership = z.strictObject({
  scope: z.enum(["channel", "agent", "global"]),
  channel: z.string(),
  agent: z.string().optional(),
});
const publishing = content.extend({ ...readership.shape, name: z.string().optional() });

const FIELD_AT_FAULT: Record<string, string> = { "bad-name": "name", "bad-time": "expires" };

function refuse(error: unknown): never {
  if (!(error instanceof MemoryRefusal)) throw error;
  const { reason, message } = error;
  if (reason === "no-memory") throw noSuchMemory();
  if (reason === "private") throw new Refused(409, message);
  throw new Refused(400, message, { [FIELD_AT_FAULT[reason] ?? "text"]: message });
}

const noSuchMemory = (): Refused => new Refused(404, "There is no such memory. It may have been forgotten meanwhile.");

export function memoryRoutes(gateway: Gateway) {
  const { store, config } = gateway;

  function viewOf(memory: Memory): MemoryView {
    const { id, scope, visibility, channel, chat, door, writtenAt, pinned, sensitive, expiresAt, name, text } = memory;
    return {
      ...{ id, scope, visibility, channel, chat, door, writtenAt, pinned, sensitive, expiresAt },
      words: isConfidential(memory) ? undefined : { name, text },
      author: whoIs(accountById(store, memory.author)),
      agent: scope === "agent" ? memory.home : undefined,
      shareable: isShareable(memory),
    };
  }

  function checked({ scope, channel, agent }: Readership): Readership {
    const missing = (field: string): Refused =>
      new Refused(400, `There is no such ${field}.`, { [field]: `There is no such ${field}.` });
    if (!config().channels.has(channel)) throw missing("channel");
    if (scope === "agent" && !config().agents.has(agent ?? "")) throw missing("agent");
    return { scope, channel, agent };
  }

  return new Hono<WebEnv>()
    .get("/", valid("query", filter), (c) => {
      const { person: account, search: text, confidential, cursor: before, ...wanted } = c.req.valid("query");
      const { memories, older } = browseMemories(gateway, {
        ...wanted,
        account,
        text,
        discreet: !confidential,
        before,
      });
      return c.json({ entries: memories.map(viewOf), older: older?.toString() });
    })
    .post("/", valid("json", publishing), async (c) => {
      const { scope, channel, agent, ...fields } = c.req.valid("json");
      const { id } = await publishMemory(gateway, checked({ scope, channel, agent }), fields).catch(refuse);
      return c.json({ id });
    })
    .get("/:id", valid("param", byId), (c) => {
      const memory = findMemory(gateway, c.req.valid("param").id);
      if (!memory) throw noSuchMemory();
      return c.json({ name: memory.name, text: memory.text } satisfies MemoryWords);
    })
    .patch("/:id", valid("param", byId), valid("json", content.partial()), async (c) => {
      const { id } = await editMemory(gateway, c.req.valid("param").id, c.req.valid("json")).catch(refuse);
      return c.json({ id });
    })
    .post("/:id/share", valid("param", byId), valid("json", readership), async (c) => {
      const { id } = await shareMemory(gateway, c.req.valid("param").id, checked(c.req.valid("json"))).catch(refuse);
      return c.json({ id });
    })
    .delete("/:id", valid("param", byId), async (c) => {
      const { id } = c.req.valid("param");
      await forgetMemory(gateway, id).catch(refuse);
      return c.json({ id });
    });
}
