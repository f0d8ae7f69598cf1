import { onTestFinished } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findAccount } from "../../src/people/accounts.ts";
import { mcpSimulator } from "../simulators/mcp.ts";
import { oauthSimulator } from "../simulators/mcp-oauth.ts";
import { toolWorld, use } from "../tools/support.ts";

export const teo = { from: "teo" };
export const ann = { from: "ann" };
export const inOps = (from) => ({ from, chat: "ops", addressee: "self" });
export const READ = use("notes_call", { tool: "read", input: {} });
export const tokenOf = (user) => `personal-token-of-${user}`;
export const accountOf = (world, sender) => findAccount(world.app.store, "chat", sender).id;

/** A world with the MCP server `notes`, to which each person signs in. Its tool `read` runs unasked. */
export async function notesWorld(settings, config = {}) {
  const tokens = new Map(["teo", "ann", "mira"].map((user) => [tokenOf(user), user]));
  const provider = settings.sign_in === "oauth" ? oauthSimulator({ now: () => world.clock.now() }) : undefined;
  const notes = mcpSimulator({
    tools: {
      read: (_, user) => `the diary of ${user}`,
      echo: (_, user) => tokenOf(user),
      shred: {
        run: (_, user) => `shredded for ${user}`,
        inputSchema: { type: "object", properties: { page: { type: "integer" } }, required: ["page"] },
      },
    },
    userOf: provider?.userOf ?? ((token) => tokens.get(token)),
    provider: provider?.url,
  });
  onTestFinished(() => void [notes.stop(), provider?.stop()]);
  const world = await toolWorld({
    agent: { tools: ["notes", "command"], auto_approve: ["notes/read", "notes/echo"] },
    config: { mcp: { notes: { url: notes.url, ...settings } }, ...config },
  });
  return Object.assign(world, {
    notes,
    provider,
    tokens,
    users: () => notes.calls.map(({ user }) => user),
    giveToken: (from) => world.hear(`/auth token notes ${tokenOf(from)}`, { from }),
    /** All that is on disk, has been logged, or has gone to the model or a chat. */
    everything() {
      const data = join(world.folder, "data");
      const files = readdirSync(data).filter((name) => /\.(db|sqlite)/.test(name));
      if (files.length === 0) throw new Error("There is no database to search");
      const seen = JSON.stringify([world.logs, world.trace(), world.model.requests, world.platform.sent]);
      return [seen, ...files.map((name) => readFileSync(join(data, name), "latin1"))].join();
    },
  });
}
