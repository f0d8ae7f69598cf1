import * as z from "zod";
import type { ChannelConfig, Config } from "../config/config.ts";
import { schemas } from "../config/schema.ts";
import { type Adapter, type Definition, type MessageEvent, markdownDialect, PlatformError } from "../contract/index.ts";
import { VERSION } from "../runtime/version.ts";

/** The built-in channel of `turnpike chat`. No config can use this name, so no outside secret can speak for it. */
export const TERMINAL = "@terminal";
const OPERATOR = "operator";

// Its caller always waits for the replies, so a send happens only when that caller has gone.
const adapter: Adapter = {
  botId: TERMINAL,
  capabilities: () => ({
    dialect: { ...markdownDialect, keepsSource: true },
    textLimit: { size: Number.MAX_SAFE_INTEGER, unit: "utf16", countsMarkup: true },
    streaming: "buffered",
    media: { file: Number.MAX_SAFE_INTEGER },
  }),
  send: () => Promise.reject(new PlatformError("fatal", "the terminal was closed before the answer was ready")),
};

const definition: Definition = {
  type: "terminal",
  name: "Terminal",
  settings: z.object({}),
  manifest: {
    upstream: "Turnpike",
    strategy: "port",
    testedVersion: VERSION,
    versionRange: VERSION,
    status: "built-in",
  },
  sample: {},
  load: async () => () => adapter,
};

const channel: ChannelConfig = {
  name: TERMINAL,
  definition,
  settings: {},
  secrets: {},
  ...schemas.channel.parse({}),
  admins: [OPERATOR],
};

/** Adds the terminal's channel, with one chat for each agent. */
export function withTerminal(config: Config): Config {
  const links = [...config.agents.keys()].map((agent) => schemas.link.parse({ channel: TERMINAL, chat: agent, agent }));
  return {
    ...config,
    channels: new Map([...config.channels, [TERMINAL, channel]]),
    links: [...config.links, ...links],
  };
}

export function terminalMessage(agent: string, text: string): MessageEvent {
  return {
    type: "message",
    id: crypto.randomUUID(),
    conversation: { chat: agent, kind: "private" },
    sender: { id: OPERATOR },
    parts: [{ type: "text", text }],
  };
}
