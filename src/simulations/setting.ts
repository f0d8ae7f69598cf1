import { SIMULATION } from "../channels/built-in.ts";
import type { AgentConfig, ChannelConfig, Config } from "../config/config.ts";
import { isProgram } from "../config/features/external-agents.ts";
import { type LinkSettings, schemas } from "../config/schema.ts";
import { chooseFrom } from "../config/suggest.ts";
import type { Definition } from "../contract/index.ts";
import { linkOf } from "../inbox/access.ts";
import { OperatorError } from "../runtime/errors.ts";
import type { Scenario } from "./scenario.ts";

/** The part of the real config that a scenario tries. */
export interface Subject {
  agent: AgentConfig;
  link: LinkSettings;
  channel?: ChannelConfig;
}

/** All that is made up for one run. */
export interface Props {
  definition: Definition;
  secret: string;
  chats: string[];
  folder: string;
}

export function subjectOf(config: Config, scenario: Scenario): Subject {
  const channel = scenario.channel === undefined ? undefined : named(config.channels, "channel", scenario.channel);
  const [first = ""] = config.agents.keys();
  const link = channel
    ? linkOf(config, channel, { chat: "", kind: scenario.chat_type }, scenario.chat ? [scenario.chat] : [])
    : schemas.link.parse({ channel: SIMULATION, chat: "-", agent: scenario.agent ?? first });
  if (!link) throw new OperatorError("That channel has no agent of its own, so name a chat that has a link.");
  const agent = named(config.agents, "agent", link.agent);
  if (isProgram(agent))
    throw new OperatorError(
      "An external agent cannot be simulated, since what its program does would be real. Try it with `turnpike chat`.",
    );
  return { agent, link, channel };
}

function named<Entry>(entries: Map<string, Entry>, kind: string, name: string): Entry {
  const entry = entries.get(name);
  if (entry) return entry;
  const cure = entries.size > 0 ? chooseFrom(name, [...entries.keys()]) : "The config has none.";
  throw new OperatorError(`There is no such ${kind}. ${cure}`);
}

/** The real config with one built-in channel in place of all others, and nothing that names a real person or chat. */
export function sandboxConfig(real: Config, { agent, link, channel }: Subject, props: Props): Config {
  const { definition, secret, chats, folder } = props;
  const simulated: ChannelConfig = {
    ...schemas.channel.parse({}),
    name: SIMULATION,
    definition,
    settings: definition.settings.parse({ secret }),
    secrets: {},
    // Somebody who never writes. A call that needs approval then blocks its turn, as it really would.
    admins: [crypto.randomUUID()],
    allow_users: ["*"],
    allow_groups: ["*"],
    messages_per_minute: channel?.messages_per_minute,
  };
  return {
    ...real,
    server: { ...real.server, data_dir: folder },
    channels: new Map([[SIMULATION, simulated]]),
    links: chats.map((chat) => ({ ...link, channel: SIMULATION, chat, allow_users: undefined })),
    agents: new Map([[agent.name, { ...agent, workspace: agent.workspace === "none" ? "none" : "channel" }]]),
    mcp: new Map([...real.mcp].map(([name, server]) => [name, { ...server, owner: undefined }])),
    schedules: [],
  };
}
