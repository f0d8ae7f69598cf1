import { onTestFinished } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { mcpSimulator } from "../simulators/mcp.ts";
import { lastWords, startWorld } from "../support/world.ts";

/** What a user writes to have the model make this call. */
export const use = (name, input = {}) => `use ${name} ${JSON.stringify(input)}`;

/** A model that makes the call it is told to, and then reports the result. */
export function obedient(body) {
  const last = body.messages.at(-1);
  if (last.role === "tool") return `got: ${last.content}`;
  const [, name, input] = /use (\S+) (\{.*\})$/.exec(lastWords(body)) ?? [];
  return name ? { calls: [{ name, input: JSON.parse(input) }] } : lastWords(body);
}

/** A world with the MCP server `home`, whose tools ask first unless `agent` has `auto_approve`. */
export async function toolWorld({ tools = {}, agent = {}, config = {}, ...options } = {}) {
  const home = mcpSimulator({ tools: { unlock: ({ door }) => `unlocked ${door}`, look: () => "all quiet", ...tools } });
  onTestFinished(home.stop);
  const world = await startWorld({
    ...options,
    config: {
      mcp: { home: { url: home.url } },
      agents: { assistant: { tools: ["read_attachment", "send_message", "home"], ...agent } },
      ...config,
    },
  });
  world.model.respond(obedient);
  return Object.assign(world, {
    home,
    /** Says something, and gives all that its chat is sent until the work has ended. */
    async hear(text, options = {}) {
      const before = world.platform.sent.length;
      const { conversation } = await world.platform.say(text, options);
      await world.quiet();
      const sent = world.platform.sent.slice(before).filter(({ chat }) => chat === conversation.chat);
      return sent.map(({ text, attachment }) => attachment?.name ?? text);
    },
    /** The receipts in the trace, as "tool: state". */
    receipts: () => world.trace().flatMap(({ tools = [] }) => tools.map(({ tool, state }) => `${tool}: ${state}`)),
    lastRequest: () => world.model.requests.at(-1).body,
    write(path, content) {
      const file = join(world.folder, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
      return file;
    },
  });
}

export const hangs = () => new Promise(() => {});
export const codeIn = (text) => /(?:grant|code is) (\w{6})/.exec(text)[1];
export const UNLOCK = use("home_unlock", { door: "front" });
export const UNLOCKED = [{ name: "unlock", input: { door: "front" } }];
