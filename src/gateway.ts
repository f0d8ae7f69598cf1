import type { Agents } from "./agents/agents.ts";
import type { Models } from "./agents/models/models.ts";
import type { Channel } from "./channels/channel.ts";
import type { Channels } from "./channels/channels.ts";
import type { Logins } from "./channels/logins.ts";
import type { LiveConfig } from "./config/live.ts";
import type { SecretStore } from "./config/secret-store.ts";
import type { ChannelEvent } from "./contract/index.ts";
import type { Hooks } from "./hooks/hooks.ts";
import type { Claims } from "./inbox/claims.ts";
import type { Inbox } from "./inbox/inbox.ts";
import type { Media } from "./media/media.ts";
import type { Alerts } from "./outbox/alerts.ts";
import type { Outbox } from "./outbox/outbox.ts";
import type { SignIns } from "./people/sign-ins.ts";
import type { Observers } from "./runtime/observers.ts";
import type { Services } from "./runtime/services.ts";
import type { Approvals } from "./tools/approvals.ts";
import type { McpServers } from "./tools/mcp/servers.ts";
import type { Web } from "./tools/web.ts";
import type { Callers } from "./turn/callers.ts";
import type { Summaries } from "./turn/summaries.ts";
import type { Turns } from "./turn/turns.ts";

/** The running parts, as turns, commands and the doors see them. */
export interface Gateway extends Services {
  startedAt: number;
  liveConfig: LiveConfig;
  channels: Channels;
  secrets: SecretStore;
  signIns: SignIns;
  logins: Logins;
  claims: Claims;
  inbox: Inbox;
  turns: Turns;
  callers: Callers;
  models: Models;
  agents: Agents;
  summaries: Summaries;
  media: Media;
  web: Web;
  mcp: McpServers;
  hooks: Hooks;
  approvals: Approvals;
  outbox: Outbox;
  alerts: Alerts;
  events: Observers<[channel: Channel, event: ChannelEvent]>;
}
