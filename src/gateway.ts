import type { Agents } from "./agents/agents.ts";
import type { Models } from "./agents/models/models.ts";
import type { Channel } from "./channels/channel.ts";
import type { Channels } from "./channels/channels.ts";
import type { Logins } from "./channels/logins.ts";
import type { TurnTokens } from "./commands/tokens.ts";
import type { Config } from "./config/config.ts";
import type { LiveConfig } from "./config/live.ts";
import type { SecretStore } from "./config/secret-store.ts";
import type { ChannelEvent, MessageEvent } from "./contract/index.ts";
import type { Hooks } from "./hooks/hooks.ts";
import type { Claims } from "./inbox/claims.ts";
import type { Inbox } from "./inbox/inbox.ts";
import type { Knowledge } from "./knowledge/knowledge.ts";
import type { Media } from "./media/media.ts";
import type { Memories } from "./memory/memories.ts";
import type { Alerts } from "./outbox/alerts.ts";
import type { Outbox } from "./outbox/outbox.ts";
import type { Identities } from "./people/identities.ts";
import type { SignIns } from "./people/sign-ins.ts";
import type { Reminders } from "./reminders/reminders.ts";
import type { Approvals } from "./requests/approvals.ts";
import type { Credentials } from "./requests/credentials.ts";
import type { Observers } from "./runtime/observers.ts";
import type { Services } from "./runtime/services.ts";
import type { Simulations } from "./simulations/simulations.ts";
import type { McpServers } from "./tools/mcp/servers.ts";
import type { Outlets } from "./tools/send.ts";
import type { Web } from "./tools/web.ts";
import type { Callers } from "./turn/callers.ts";
import type { Summaries } from "./turn/summaries.ts";
import type { LinkedTurn } from "./turn/turn.ts";
import type { Turns } from "./turn/turns.ts";

/** All that the core knows of what may be laid over it. */
export interface Layer {
  /** Adds its built-in channels and links to a config that is about to come into force. */
  extend(config: Config): Config;
  /** After each reload. */
  reconcile(): void;
  /** Inside the write that keeps a new message which starts no turn. */
  hear(channel: string, conversation: number, event: MessageEvent): void;
  /** Undefined where it adds nothing to a turn's sends. */
  outletsOf(turn: LinkedTurn): Outlets | undefined;
  relayStates(): RelayState[];
  close(): void;
}

export interface RelayState {
  name: string;
  state: "connecting" | "online" | "retrying" | "parked";
  account?: string;
  cause?: string;
  cure?: string;
}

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
  credentials: Credentials;
  identities: Identities;
  memories: Memories;
  knowledge: Knowledge;
  reminders: Reminders;
  tokens: TurnTokens;
  /** Loaded on first use. */
  simulations(): Promise<Simulations>;
  outbox: Outbox;
  alerts: Alerts;
  events: Observers<[channel: Channel, event: ChannelEvent]>;
  /** Undefined until the config has a room or a relay. */
  layer(): Layer | undefined;
}
