import type { ChannelConfig, Config, SecretOwner } from "../config/config.ts";
import type { LinkSettings } from "../config/schema.ts";
import { isAdmin } from "../inbox/access.ts";

/** An enabled channel, with the lists as they take effect. */
export interface Deployed {
  config: ChannelConfig;
  links: LinkSettings[];
  agents: string[];
  admins: string[];
  users: string[];
  groups: string[];
}

export function deployed(config: ChannelConfig, allLinks: LinkSettings[]): Deployed {
  const links = allLinks.filter(({ channel }) => channel === config.name);
  const named = (ids: string[], blocked: string[]): string[] =>
    [...new Set(ids)].filter((id) => id !== "*" && !blocked.includes(id));
  return {
    config,
    links,
    agents: [config, ...links].flatMap(({ agent }) => agent ?? []),
    admins: [...new Set(config.admins)].filter((id) => isAdmin(config, { id })),
    users: named(config.allow_users, config.block_users),
    groups: named(config.allow_groups, config.block_groups),
  };
}

/** The same whatever order the file lists them in. */
export function accessOf({ config, links }: Deployed): unknown {
  const { admins, allow_users, allow_groups, block_users, block_groups, agent } = config;
  const chats = links.map((link) => JSON.stringify([link.chat, link.agent, link.allow_users?.toSorted()]));
  const lists = [admins, allow_users, allow_groups, block_users, block_groups, chats];
  return [agent, ...lists.map((list) => [...new Set(list)].sort())];
}

/** Whatever else has secrets: these channels' agents, their models with fallbacks and MCP servers, and the relays. */
export function backEndsOf(config: Config, channels: Deployed[]): SecretOwner[] {
  const agents = channels.flatMap(({ agents }) => agents).flatMap((name) => config.agents.get(name) ?? []);
  const models = [
    ...agents.flatMap(({ model, vision_model }) => [model, vision_model]),
    ...channels.map(({ config }) => config.vision_model),
  ].flatMap((name) => (name === undefined ? [] : [name, ...(config.models.get(name)?.fallback ?? [])]));
  const servers = agents.flatMap(({ tools }) => tools.map((tool) => tool.split("/", 1)[0] ?? ""));
  return [
    ...new Set([
      ...agents,
      ...models.flatMap((name) => config.models.get(name) ?? []),
      ...servers.flatMap((name) => config.mcp.get(name) ?? []),
      config.transcription,
      ...config.relays.values(),
    ]),
  ];
}
