import type { Channel, Health } from "../channels/channel.ts";
import type { Gateway } from "../gateway.ts";
import { SECOND } from "../runtime/clock.ts";
import { finishesWithin } from "../runtime/signals.ts";
import { applyChange, BadField, type Change } from "./changes.ts";
import { ConfigError } from "./config.ts";
import { editConfig } from "./edit.ts";
import { readConfigText } from "./load.ts";
import { secretName } from "./references.ts";
import { trimPasted } from "./tidy.ts";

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
  const { liveConfig, secrets, channels, redactor } = gateway;
  const { file } = liveConfig.current;
  const { definitions } = liveConfig;
  const running = change.group === "channels" ? channels.get(change.name) : undefined;
  const undo: (() => Promise<unknown>)[] = [];
  let orphans: string[] = [];
  const edit = (dryRun: boolean): ReturnType<typeof editConfig> =>
    editConfig(
      file,
      definitions,
      (document) => {
        orphans = applyChange(document, change, definitions);
      },
      { dryRun },
    );

  await edit(true);
  try {
    // Secrets go first, so that the file never refers to one that is not there.
    for (const [key, typed] of Object.entries(change.secrets ?? {})) {
      if (typed === null) continue;
      const [name, value] = [secretName(change.name, key), trimPasted(typed)];
      const before = await secrets.get(name).catch(() => undefined);
      redactor.add(value);
      undo.push(() => (before === undefined ? secrets.unset(name) : secrets.set(name, before)));
      await secrets.set(name, value);
    }
    undo.push(await edit(false));
    await liveConfig.reload();
    if (liveConfig.refusal) throw new ConfigError(liveConfig.refusal);
    checkSecrets(gateway, change);
    const channel = change.group === "channels" ? channels.get(change.name) : undefined;
    if (channel && channel !== running) await tryOut(gateway, channel);

    const text = readConfigText(file);
    for (const name of orphans)
      if (name.startsWith(secretName(change.name, "")) && !text.includes(name)) await secrets.unset(name);
    return channel?.health;
  } catch (error) {
    for (const step of undo.reverse()) await step();
    await liveConfig.reload();
    throw error;
  }
}

/** A secret that is wrong or missing would only park its owner. One that a QR login is about to fetch is no fault. */
function checkSecrets({ liveConfig }: Gateway, { group, name, revision, secrets = {} }: Change): void {
  const owner = group === "channels" || group === "models" ? liveConfig.current[group].get(name) : undefined;
  const canLogIn = owner && "definition" in owner && owner.definition.logins?.some(({ requires }) => !requires?.length);
  for (const [key, { fault, written }] of Object.entries(owner?.secrets ?? {})) {
    const missing = written === "";
    if (!fault || (missing && canLogIn) || !(key in secrets || revision === null)) continue;
    throw new BadField(key, missing ? "is missing." : `${fault.message}.`);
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
