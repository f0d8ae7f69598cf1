import * as z from "zod";
import type { ChannelConfig, Config } from "../config/config.ts";
import { schemas } from "../config/schema.ts";
import {
  type Adapter,
  type Capabilities,
  type Dialect,
  type MessageEvent,
  markdownDialect,
  type Part,
  PlatformError,
} from "../contract/index.ts";
import { VERSION } from "../runtime/version.ts";

// No config can use a name that begins so, which is why no outside secret can speak for these channels.
const BUILT_IN = "@";
/** The channel of `turnpike chat`. */
export const TERMINAL = "@terminal";
/** The channel of the web UI's chat. */
export const WEB = "@web";
/** The channel of a simulation. It exists only inside that simulation's sandbox, which no port leads to. */
export const SIMULATION = "@simulation";
/** The channel on which the owner and guests write in rooms. It exists only while there is a room. */
export const ROOMS = "@rooms";
export const OPERATOR = "operator";

export function isBuiltIn(channel: string): boolean {
  return channel.startsWith(BUILT_IN);
}

const tag =
  (name: string) =>
  (inner: string): string =>
    `<${name}>${inner}</${name}>`;

/** For a page that keeps white space, so lists and paragraphs need no tags. */
export const pageDialect: Dialect = {
  text: Bun.escapeHTML,
  bold: tag("strong"),
  italic: tag("em"),
  strike: tag("s"),
  code: (code) => tag("code")(Bun.escapeHTML(code)),
  link: (inner, url) => `<a href="${Bun.escapeHTML(url)}" target="_blank" rel="noopener noreferrer">${inner}</a>`,
  heading: (inner) => `<strong class="heading">${inner}</strong>`,
  quote: tag("blockquote"),
  codeBlock: (code) => tag("pre")(tag("code")(Bun.escapeHTML(code))),
  listMarker: (marker) => Bun.escapeHTML(marker.replace("- ", "• ")),
};

export const UNLIMITED = { size: Number.MAX_SAFE_INTEGER, unit: "utf16", countsMarkup: true } as const;

export function builtIn(
  name: string,
  own: Pick<Capabilities, "dialect" | "buttons" | "media">,
  send: Adapter["send"],
): ChannelConfig {
  const capabilities: Capabilities = {
    textLimit: UNLIMITED,
    streaming: "buffered",
    media: { file: UNLIMITED.size },
    ...own,
  };
  const adapter: Adapter = { botId: name, capabilities: () => capabilities, send };
  return {
    ...schemas.channel.parse({}),
    name,
    admins: [OPERATOR],
    settings: {},
    secrets: {},
    definition: {
      type: name,
      name,
      settings: z.object({}),
      sample: {},
      manifest: {
        upstream: "Turnpike",
        strategy: "port",
        testedVersion: VERSION,
        versionRange: VERSION,
        status: "built-in",
      },
      load: async () => () => adapter,
    },
  };
}

// Their callers wait for the replies, so a send happens only when that caller has gone.
const terminal = builtIn(TERMINAL, { dialect: { ...markdownDialect, keepsSource: true } }, () =>
  Promise.reject(new PlatformError("fatal", "the terminal was closed before the answer was ready")),
);
// The page reads its transcript from the deliveries, so one that is stored has arrived.
const web = builtIn(WEB, { dialect: pageDialect, buttons: true }, async () => ({}));

/** Adds the built-in channels, each with one chat for every agent. */
export function withBuiltIns(config: Config): Config {
  const added = config.web.enabled ? [terminal, web] : [terminal];
  const links = added.flatMap(({ name }) =>
    [...config.agents.keys()].map((agent) => schemas.link.parse({ channel: name, chat: agent, agent })),
  );
  return {
    ...config,
    channels: new Map([...config.channels, ...added.map((channel) => [channel.name, channel] as const)]),
    links: [...config.links, ...links],
  };
}

export function operatorMessage(agent: string, parts: Part[]): MessageEvent {
  return {
    type: "message",
    id: crypto.randomUUID(),
    conversation: { chat: agent, kind: "private" },
    sender: { id: OPERATOR },
    parts,
  };
}
