import { Agents } from "./agents/agents.ts";
import { Models } from "./agents/models/models.ts";
import { TERMINAL, withBuiltIns } from "./channels/built-in.ts";
import { CallCounts, QUOTA_WARNING } from "./channels/calls.ts";
import type { Channel } from "./channels/channel.ts";
import { Channels, channelNamespace } from "./channels/channels.ts";
import { Logins } from "./channels/logins.ts";
import { commandNames } from "./commands/table.ts";
import { TurnTokens } from "./commands/tokens.ts";
import type { Config } from "./config/config.ts";
import { LiveConfig } from "./config/live.ts";
import { type ConfigFile, readConfig, resolveConfig } from "./config/load.ts";
import { SecretStore } from "./config/secret-store.ts";
import type { ChannelEvent, Clock, Definition, StateEvent } from "./contract/index.ts";
import type { Gateway, Layer } from "./gateway.ts";
import { Hooks } from "./hooks/hooks.ts";
import { type Servers, serve } from "./http/servers.ts";
import { receiveWebhook } from "./http/webhook.ts";
import { Claims } from "./inbox/claims.ts";
import { type Arrival, Inbox } from "./inbox/inbox.ts";
import { laneOf } from "./inbox/messages.ts";
import { giveUpWaiting } from "./inbox/stranded.ts";
import { Knowledge } from "./knowledge/knowledge.ts";
import { Attachments } from "./media/attachments.ts";
import { Memories } from "./memory/memories.ts";
import { Alerts } from "./outbox/alerts.ts";
import { Outbox } from "./outbox/outbox.ts";
import { destinationOf } from "./outbox/replies.ts";
import { Identities } from "./people/identities.ts";
import { SignIns } from "./people/sign-ins.ts";
import { Reminders } from "./reminders/reminders.ts";
import { Approvals } from "./requests/approvals.ts";
import { Credentials } from "./requests/credentials.ts";
import { resumeOnMessage } from "./requests/resuming.ts";
import { HOUR, SECOND } from "./runtime/clock.ts";
import { type LogOutput, type LogSettings, Logs } from "./runtime/logs.ts";
import { Observers } from "./runtime/observers.ts";
import { Redactor } from "./runtime/redactor.ts";
import type { Services } from "./runtime/services.ts";
import { finishesWithin } from "./runtime/signals.ts";
import { lockFolder, openStore } from "./store/open.ts";
import { keepSweeping, sweep } from "./store/retention.ts";
import type { Store } from "./store/store.ts";
import { holdsRoomRecords } from "./store/v1/rooms.ts";
import { McpServers } from "./tools/mcp/servers.ts";
import { Web } from "./tools/web.ts";
import { Callers } from "./turn/callers.ts";
import { hasMedia } from "./turn/context.ts";
import { runTurn } from "./turn/lifecycle.ts";
import { Summaries } from "./turn/summaries.ts";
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
  /** How the guarded fetcher resolves and judges addresses. */
  network?: ConstructorParameters<typeof Web>[1];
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
  await gateway.approvals.recover();
  const detail = "the terminal was closed before the answer was ready";
  await giveUpWaiting(gateway, (name) => name === TERMINAL, { before: gateway.startedAt, detail });
  opened.defer(() => closeParts(gateway));
  await gateway.liveConfig.start();
  gateway.approvals.watchExpiry();
  const sweeping = new AbortController();
  keepSweeping(gateway, sweeping.signal, () => sweepAll(gateway, options));
  opened.defer(() => sweeping.abort());

  const resources = opened.move();
  let stopped: Promise<void> | undefined;
  return {
    ...gateway,
    url: servers?.url,
    stop: (hurry) => (stopped ??= windDown(gateway, servers, hurry).finally(() => resources.disposeAsync())),
  };
}

/** A sandbox is given its config, and masks the secrets that its host knows. */
type Sandboxed = { config: Config; redactor: Redactor };

async function assemble(options: AppOptions, file: ConfigFile, store: Store, sandbox?: Sandboxed): Promise<Gateway> {
  const { clock, env } = options;
  const redactor = sandbox?.redactor ?? new Redactor();
  const logs = new Logs(options.output, clock, redactor);
  const secrets = new SecretStore(store, file.dataDir);
  const sources = { env, redactor, stored: (name: string) => secrets.get(name) };
  const first = sandbox?.config ?? (await resolveConfig(file, sources));
  let inForce = withBuiltIns(first);
  const services: Services = { store, clock, redactor, log: logs.logger("turnpike"), config: () => inForce };
  store.onFault = (fault) => (fault ? services.log.error(fault) : services.log.info("the database takes writes again"));

  let layer: Layer | undefined;
  const events = new Observers<[Channel, ChannelEvent]>(services.log);
  const claims = new Claims(services);
  const web = new Web(services, options.network);
  const media = new Attachments(services, () => web.fetcher());
  const callers = new Callers(services, media);
  const summaries = new Summaries(services);
  const hooks = new Hooks({
    clock,
    log: logs.logger("hooks"),
    onFault: (fault) => alerts.tell((notices) => notices.hookNeedsAdmin(fault)),
  });
  const mcp = new McpServers({ clock, redactor, log: logs.logger("mcp") });
  const models = new Models({ clock, log: logs.logger("models") });
  const inbox: Inbox = new Inbox(services, claims, {
    onEvent: (channel, event) => events.tell(channel, event),
    onAddressed: (conversation, event) => resumeOnMessage(gateway, conversation, event),
    onHeard: (...heard) => layer?.hear(...heard),
    onToken: (message, token) => gateway.credentials.holdToken(message, token),
    onArrival: (arrival) => followArrival(gateway, arrival),
  });
  const channels: Channels = new Channels(
    services,
    {
      commandNames,
      emit: (...arrival) => inbox.emit(...arrival),
      onState: (channel, event) => events.tell(channel, event),
      onAlert: (...fault) => alerts.report(...fault),
    },
    secrets,
    (namespace) => logs.logger(namespace),
    new CallCounts(services, (name, used) => warnOfQuota(gateway, name, used)),
  );
  const outbox = new Outbox(services, channels, {
    openAttachment: (conversation, id) => media.open(conversation, id),
    onSent(conversation, text, { id }) {
      hooks.run("messageSent", {
        channel: conversation.channel,
        conversation: destinationOf({ conversation }).conversation,
        text,
        id,
      });
    },
  });
  const alerts: Alerts = new Alerts(services, channels, outbox);
  const agents = new Agents(clock, models, (model, error) =>
    alerts.tell((notices) => notices.modelNeedsAdmin(model, error.message)),
  );
  // These parts reach most others, and do so only once all are built.
  const whole = (): Gateway => gateway;
  const approvals = new Approvals(whole);
  const turns: Turns = new Turns(services, channels, (turn) => runTurn(gateway, turn));

  const prepare = async (next: Config): Promise<() => Promise<void>> => {
    if (!options.terminalOnly && next.rooms.size + next.relays.size > 0)
      layer ??= await (await import("./rooms/layer.ts")).RoomLayer.open(gateway, env);
    const plain = withBuiltIns(options.terminalOnly ? { ...next, channels: new Map() } : next);
    const config = layer?.extend(plain) ?? plain;
    const swapChannels = await channels.prepare(config.channels);
    const swapHooks = await hooks.prepare(config.hooks);
    return async () => {
      inForce = config;
      swapHooks();
      const debugged = [...config.channels.values()]
        .filter(({ debug }) => debug)
        .map(({ name }) => channelNamespace(name));
      logs.settings = { ...config.log, ...options.log, debugged: new Set(debugged) };
      models.reconcile(config.models);
      mcp.reconcile(config.mcp);
      agents.reconcile();
      layer?.reconcile();
      await swapChannels();
      turns.interruptRevoked();
      gateway.knowledge.reconcile(config);
      gateway.reminders.reconcile();
      turns.wakeAll();
      outbox.wakeAll();
    };
  };
  const liveConfig = new LiveConfig({ clock, sources, prepare, log: logs.logger("config") }, file, first);
  let simulations: ReturnType<Gateway["simulations"]> | undefined;
  const gateway: Gateway = {
    ...services,
    ...{ liveConfig, channels, claims, inbox, turns, callers, outbox, alerts, events },
    ...{ models, agents, summaries, media, web, mcp, hooks, approvals },
    secrets,
    credentials: new Credentials(whole),
    identities: new Identities(whole),
    memories: new Memories(whole),
    knowledge: new Knowledge(whole),
    reminders: new Reminders(whole),
    tokens: new TurnTokens(services, async () => (await import("./http/agent-door.ts")).openAgentDoor(gateway)),
    signIns: new SignIns(services, secrets),
    logins: new Logins(services, channels, liveConfig, secrets),
    simulations: () => (simulations ??= loadSimulations(gateway, options, file)),
    layer: () => layer,
    startedAt: clock.now(),
  };
  events.subscribe((channel, event) => event.type === "state" && followState(gateway, channel, event));
  return gateway;
}

async function loadSimulations(
  host: Gateway,
  options: AppOptions,
  file: ConfigFile,
): ReturnType<Gateway["simulations"]> {
  const { Simulations } = await import("./simulations/simulations.ts");
  const quiet = { ...options, output: { write() {} } };
  return new Simulations(host, {
    file,
    assemble: (file, store, config) => assemble(quiet, file, store, { config, redactor: host.redactor }),
    dismantle: (gateway) => windDown(gateway, undefined, AbortSignal.abort()).finally(() => closeParts(gateway)),
    receive: receiveWebhook,
  });
}

function followArrival({ outbox, media, turns }: Gateway, arrival: Arrival): void {
  const { channel, message: id, conversation, route, event } = arrival;
  if (arrival.released) outbox.wake(conversation);
  // A platform's link may expire while the message waits for its turn.
  if ((route === "agent" || route === "steer") && hasMedia(event)) media.receive(channel, { id, conversation, event });
  if (route === "steer") turns.steer(conversation, event.sender.id, id);
  turns.wake(conversation, [laneOf(route)]);
}

async function sweepAll(gateway: Gateway, { terminalOnly }: AppOptions): Promise<void> {
  const { channels, store, config, media } = gateway;
  const before = store.ages.ago(config().delivery.expire_hours * HOUR);
  const detail = "its channel was not running";
  if (!terminalOnly) await giveUpWaiting(gateway, (name) => !channels.live(name), { before, detail });
  await sweep(gateway);
  for (const part of [media, gateway.memories, gateway.reminders, gateway.credentials, gateway.identities])
    await part.sweep();
  if (holdsRoomRecords(gateway.store)) await (await import("./rooms/retention.ts")).sweepRooms(gateway);
}

function warnOfQuota(gateway: Gateway, name: string, used: number): void {
  const { channels } = gateway;
  const quota = channels.live(name)?.adapter.monthlyCalls;
  if (!quota || used !== Math.ceil(quota * QUOTA_WARNING)) return;
  channels.get(name)?.log.warn(`${used} of this month's ${quota} API calls have been used`);
  gateway.alerts.tell((notices) => notices.quotaRunningOut(name, used, quota));
}

function followState(gateway: Gateway, channel: Channel, { state, cause = "", cure = "" }: StateEvent): void {
  const { outbox, claims, alerts } = gateway;
  if (state === "healthy" || state === "waiting") {
    claims.announce(channel);
    alerts.recovered(channel.name);
    outbox.wakeAll();
  } else if (state === "parked") {
    alerts.parked(channel.name, cause, cure);
  }
}

async function windDown(gateway: Gateway, servers: Servers | undefined, hurry?: AbortSignal): Promise<void> {
  const { liveConfig, channels, turns, outbox, callers, clock, config } = gateway;
  servers?.stopAccepting();
  await liveConfig.close();
  gateway.layer()?.close();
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
}

async function closeParts(gateway: Gateway): Promise<void> {
  const { logins, approvals, reminders, summaries, models, hooks, media, mcp, knowledge, credentials, tokens } =
    gateway;
  gateway.layer()?.close();
  for (const part of [logins, approvals, reminders, summaries, models, hooks]) part.close();
  await Promise.all([gateway.agents, media, mcp, knowledge, credentials, tokens].map((part) => part.close()));
}
