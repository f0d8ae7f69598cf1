import type { Models } from "./agents/models/models.ts";
import type { Channel } from "./channels/channel.ts";
import type { Channels } from "./channels/channels.ts";
import type { LiveConfig } from "./config/live.ts";
import type { ChannelEvent } from "./contract/index.ts";
import type { Claims } from "./inbox/claims.ts";
import type { Inbox } from "./inbox/inbox.ts";
import type { Outbox } from "./outbox/outbox.ts";
import type { Observers } from "./runtime/observers.ts";
import type { Services } from "./runtime/services.ts";
import type { Callers } from "./turn/callers.ts";
import type { Turns } from "./turn/turns.ts";

/** The running parts, as the HTTP server and the command line see them. */
export interface Gateway extends Services {
  startedAt: number;
  liveConfig: LiveConfig;
  channels: Channels;
  claims: Claims;
  inbox: Inbox;
  turns: Turns;
  callers: Callers;
  models: Models;
  outbox: Outbox;
  events: Observers<[channel: Channel, event: ChannelEvent]>;
}
