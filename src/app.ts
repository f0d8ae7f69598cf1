import { Models } from "./agents/models/models.ts";
import type { Channel } from "./channels/channel.ts";
import { Channels, channelNamespace } from "./channels/channels.ts";
import { withTerminal } from "./channels/terminal.ts";
import { commandNames } from "./commands/table.ts";
import type { Config } from "./config/config.ts";
import { LiveConfig } from "./config/live.ts";
import { type ConfigFile, readConfig, resolveConfig } from "./config/load.ts";
import { SecretStore } from "./config/secret-store.ts";
import type { ChannelEvent, Clock, Definition, StateEvent } from "./contract/index.ts";
import type { Gateway } from "./gateway.ts";
import { type Servers, serve } from "./http/servers.ts";
import { Claims } from "./inbox/claims.ts";
import { Inbox } from "./inbox/inbox.ts";
import { laneOf } from "./inbox/messages.ts";
import { noticesIn } from "./notices/index.ts";
import { tellAdmins } from "./outbox/alerts.ts";
import { Outbox } from "./outbox/outbox.ts";
import { SECOND } from "./runtime/clock.ts";
import { messageOf } from "./runtime/errors.ts";
import { type LogOutput, type LogSettings, Logs } from "./runtime/logs.ts";
import { Observers } from "./runtime/observers.ts";
import { Redactor } from "./runtime/redactor.ts";
import type { Services } from "./runtime/services.ts";
import { finishesWithin } from "./runtime/signals.ts";
import { lockFolder, openStore } from "./store/open.ts";
import { keepSweeping } from "./store/retention.ts";
import type { Store } from "./store/store.ts";
import { Callers } from "./turn/callers.ts";
import { runTurn } from "./turn/lifecycle.ts";
import { Turns } from "./turn/turns.ts";

export interface AppOptions {
  configFile: string;
  definitions: readonly Definition[];
  env: Record<string, string | undefined>;
  clock: Clock;
  output: LogOutput;
  /** Overrides the config's `[log]`. */
  log?: Partial<Pick<LogSettings, "level" | "format">>;
  /** Connects no channel and opens no port, for `turnpike chat` when no server is running. */
  terminalOnly?: boolean;
}

export interface App extends Gateway {
  /** Where the HTTP server listens, if it does. */
  url: URL | undefined;
  /** Lets running work finish for a moment, unless `hurry` ends, and leaves the rest for the next start. */
  stop(hurry?: AbortSignal): Promise<void>;
}

export async function startApp(options: AppOptions): Promise<App> {
  const file = await readConfig(options.configFile, options.definitions);
  await using opened = new AsyncDisposableStack();
  opened.defer(lockFolder(file.dataDir));
  const store = opened.adopt(openStore(file.dataDir, { clock: options.clock, owner: true }), (store) => store.close());
  const gateway = await assemble(options, file, store);
  const servers = options.terminalOnly ? undefined : serve(gateway, file.dataDir);
  opened.defer(() => servers?.close());

  await gateway.outbox.recover();
  await gateway.liveConfig.start();
  const sweeping = new AbortController();
  keepSweeping(gateway, sweeping.signal);
  opened.defer(() => sweeping.abort());

  const resources = opened.move();
  let stopped: Promise<void> | undefined;
  return {
    ...gateway,
    url: servers?.url,
    stop: (hurry) => (stopped ??= windDown(gateway, servers, hurry).finally(() => resources.disposeAsync())),
  };
}

async function assemble(options: AppOptions, file: ConfigFile, store: Store): Promise<Gateway> {
  const { clock, env } = options;
  const redactor = new Redactor();
  const logs = new Logs(options.output, clock, redactor);
  const secrets = new SecretStore(store, file.dataDir);
  const sources = { env, redactor, stored: (name: string) => secrets.get(name) };
  const first = await resolveConfig(file, sources);
  let inForce = withTerminal(first);
  const services: Services = { store, clock, redactor, log: logs.logger("turnpike"), config: () => inForce };

  const events = new Observers<[Channel, ChannelEvent]>(services.log);
  const claims = new Claims(services);
  const callers = new Callers(services);
  const models = new Models({ clock, log: logs.logger("models") });
  const inbox: Inbox = new Inbox(services, claims, {
    onEvent: (channel, event) => events.tell(channel, event),
    onArrival({ conversation, route, released }) {
      if (released) outbox.wake(conversation);
      turns.wake(conversation, [laneOf(route)]);
    },
  });
  const channels: Channels = new Channels(
    services,
    {
      commandNames,
      emit: (...arrival) => inbox.emit(...arrival),
      onState: (channel, event) => events.tell(channel, event),
    },
    secrets,
    (namespace) => logs.logger(namespace),
  );
  const outbox = new Outbox(services, channels);
  const turns: Turns = new Turns(services, channels, (turn) => runTurn(gateway, turn));

  const prepare = async (next: Config): Promise<() => Promise<void>> => {
    const config = withTerminal(options.terminalOnly ? { ...next, channels: new Map() } : next);
    const swapChannels = await channels.prepare(config.channels);
    return async () => {
      inForce = config;
      const debugged = [...config.channels.values()]
        .filter(({ debug }) => debug)
        .map(({ name }) => channelNamespace(name));
      logs.settings = { ...config.log, ...options.log, debugged: new Set(debugged) };
      models.reconcile(config.models);
      await swapChannels();
      turns.wakeAll();
      outbox.wakeAll();
    };
  };
  const liveConfig = new LiveConfig({ clock, sources, prepare, log: logs.logger("config") }, file, first);
  const parts = { liveConfig, channels, claims, inbox, turns, callers, models, outbox, events };
  const gateway: Gateway = { ...services, ...parts, startedAt: clock.now() };
  events.subscribe((channel, event) => event.type === "state" && followState(gateway, channel, event));
  return gateway;
}

function followState(gateway: Gateway, channel: Channel, { state, cause = "", cure = "" }: StateEvent): void {
  const { outbox, claims, channels, config, log } = gateway;
  if (state === "healthy" || state === "waiting") {
    claims.announce(channel);
    outbox.wakeAll();
  } else if (state === "parked") {
    const text = noticesIn(config().server.language).channelParked(channel.name, cause, cure);
    tellAdmins(gateway, outbox, channels.all(), text).catch((error) =>
      log.error(`admins were not told: ${messageOf(error)}`),
    );
  }
}

async function windDown(gateway: Gateway, servers: Servers | undefined, hurry?: AbortSignal): Promise<void> {
  const { liveConfig, channels, turns, outbox, callers, models, clock, config } = gateway;
  servers?.stopAccepting();
  await liveConfig.close();
  await Promise.all(channels.all().map((channel) => channel.stop()));

  const drained = turns.drain().then(() => outbox.drain());
  const hurried = new Promise((resolve) => hurry?.addEventListener("abort", resolve));
  if (!hurry?.aborted)
    await finishesWithin(clock, config().server.drain_seconds * SECOND, Promise.race([drained, hurried]));

  const ended = Promise.all([turns.abandon(), outbox.stop()]);
  for (const channel of channels.all()) channel.abortCalls();
  // Only a disk that takes no writes could keep these waiting.
  await finishesWithin(clock, 2 * SECOND, ended);
  callers.dismissAll();
  models.close();
}
