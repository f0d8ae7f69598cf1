import type { Channel, Health } from "../channels/channel.ts";
import type { Gateway } from "../gateway.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import { finishesWithin } from "../runtime/signals.ts";
import { type Applied, applyChange, BadField, type Change, type NewSecret } from "./changes.ts";
import { ConfigError } from "./config.ts";
import { editConfig } from "./edit.ts";
import { pathOf, revisionOf } from "./entries.ts";
import { lookUp } from "./look-up.ts";
import { type Values, valueAt } from "./tables.ts";

/** The platform turned the saved settings down. */
export class ChannelRefused extends Error {
  constructor(readonly health: Health) {
    super(`${health.cause}. ${health.cure ?? ""}`.trim());
  }
}

/**
 * Saves settings and secrets together and puts them in force, or leaves both as they were. Gives the health of a
 * channel that was saved. Only one save may run at a time.
 */
export async function saveChange(gateway: Gateway, change: Change): Promise<Health | undefined> {
  const { liveConfig, secrets, channels, log } = gateway;
  const channelNow = (): Channel | undefined => (change.group === "channels" ? channels.get(change.name) : undefined);
  const running = channelNow();
  const planned = await edit(gateway, change, { dryRun: true });
  for (const secret of planned.secrets) await checkFormat(gateway, secret);

  const undo: (() => Promise<unknown>)[] = [];
  const resumeAlerts = gateway.alerts.watch(change.group === "channels" ? change.name : undefined);
  try {
    // Secrets go first, so that the file never refers to one that is not there.
    for (const { name, value } of planned.secrets) {
      const before = await secrets.get(name).catch(() => undefined);
      undo.push(() => (before === undefined ? secrets.unset(name) : secrets.set(name, before)));
      await secrets.set(name, value);
    }
    const { takeBack, orphans } = await edit(gateway, change);
    undo.push(takeBack);
    await liveConfig.reload();
    if (liveConfig.refusal) throw new ConfigError(liveConfig.refusal);
    checkMissing(gateway, change);
    const channel = channelNow();
    if (channel && channel !== running) await tryOut(gateway, channel);
    for (const name of orphans) await secrets.unset(name);
    return channel?.health;
  } catch (error) {
    for (const step of undo.reverse())
      await step().catch((fault) => log.error(`a failed save was not wholly taken back: ${messageOf(fault)}`));
    await liveConfig.reload();
    throw error;
  } finally {
    resumeAlerts();
  }
}

async function edit(
  { liveConfig: { current, definitions } }: Gateway,
  change: Change,
  options?: { dryRun: boolean },
): Promise<Applied & { takeBack(): Promise<unknown> }> {
  const { group, name } = change;
  const tableIn = (document: Values): unknown => valueAt(document, pathOf(group, name));
  let applied: Applied = { secrets: [], orphans: [] };
  let before: unknown;
  let written: string | undefined;
  const apply = (document: Values): void => {
    before = structuredClone(tableIn(document));
    applied = applyChange(document, change, definitions);
    written = revisionOf(tableIn(document));
  };
  // A channel's trial lasts long enough for someone to edit the file. Their edit stays, and only ours goes.
  const restoreChannel = (document: Values): void => {
    if (group !== "channels" || !tableIn(document) || revisionOf(tableIn(document)) !== written) return;
    const channels = document.channels as Values;
    if (before) channels[name] = before;
    else delete channels[name];
    if (Object.keys(channels).length === 0) delete document.channels;
  };
  const undo = await editConfig(current.file, definitions, apply, options);
  return { ...applied, takeBack: async () => undo() || editConfig(current.file, definitions, restoreChannel) };
}

/** Before anything is touched, since a reload would stop the working connection for it. It also learns to mask it. */
async function checkFormat({ redactor }: Gateway, { key, value, rule }: NewSecret): Promise<void> {
  const setting = { table: [], key, rule, scheme: "", written: value };
  const found = await lookUp(setting, "", { env: {}, stored: async () => undefined, redactor });
  if (typeof found !== "string") throw new BadField(key, `${found.message}. ${found.cure ?? ""}`.trim());
}

/** A secret that is missing would only park its owner. One that a QR login is about to fetch is no fault. */
function checkMissing({ liveConfig }: Gateway, { group, name, revision, secrets = {} }: Change): void {
  const owner = group === "links" || group === "server" ? undefined : liveConfig.current[group].get(name);
  if (owner && "definition" in owner && owner.definition.logins?.some(({ requires }) => !requires?.length)) return;
  for (const [key, { fault }] of Object.entries(owner && "secrets" in owner ? owner.secrets : {})) {
    if (fault && (key in secrets || revision === null)) throw new BadField(key, "is missing.");
  }
}

/** Waits a moment for a new connection's first verdict. A network that is down says nothing against the settings. */
async function tryOut({ events, clock, config }: Gateway, channel: Channel): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const unsubscribe = events.subscribe((source, { type }) => source === channel && type === "state" && resolve());
  if (channel.health.state === "starting") await finishesWithin(clock, config().web.trial_seconds * SECOND, promise);
  unsubscribe();
  if (channel.health.state === "parked" && !channel.config.fault) throw new ChannelRefused(channel.health);
}
