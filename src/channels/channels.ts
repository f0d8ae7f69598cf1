import type { ChannelConfig } from "../config/config.ts";
import type { SecretStore } from "../config/secret-store.ts";
import type { Adapter, AdapterContext, Logger } from "../contract/index.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import type { CallCounts } from "./calls.ts";
import { Channel, type ChannelLinks, type LiveChannel } from "./channel.ts";
import { channelFetch, proxyFor } from "./fetch.ts";
import { guardCapabilities } from "./guard.ts";
import { followRenames } from "./renames.ts";
import { channelSecrets, channelStorage } from "./storage.ts";

export function channelNamespace(name: string): string {
  return `channel.${name}`;
}

/** The channels of the config in force. */
export class Channels {
  #channels = new Map<string, Channel>();

  constructor(
    private readonly services: Services,
    private readonly links: ChannelLinks,
    private readonly secrets: SecretStore,
    private readonly logger: (namespace: string) => Logger,
    readonly calls: CallCounts,
  ) {}

  get(name: string): Channel | undefined {
    return this.#channels.get(name);
  }

  live(name: string): LiveChannel | undefined {
    const channel = this.#channels.get(name);
    return channel?.isLive() ? channel : undefined;
  }

  all(): Channel[] {
    return [...this.#channels.values()];
  }

  /**
   * Builds the channels whose connection settings differ, and touches nothing. The returned function swaps them in,
   * and resolves once their forerunners have stopped and they have been started.
   */
  async prepare(configs: ReadonlyMap<string, ChannelConfig>): Promise<() => Promise<void>> {
    const built = await Promise.all(
      [...configs.values()].map(async (config) => {
        const current = this.#channels.get(config.name);
        const keep = current && Bun.deepEquals(connectionSettings(current.config), connectionSettings(config));
        return { config, channel: keep ? current : await this.#build(config), keep };
      }),
    );
    return async () => {
      const previous = this.all();
      this.#channels = new Map(built.map(({ channel }) => [channel.name, channel]));
      for (const { config, channel, keep } of built) if (keep) channel.update(config);
      // A renamed channel is the same bot, which must never have two connections.
      await Promise.all(previous.filter((old) => this.get(old.name) !== old).map((old) => old.stop()));
      await followRenames(this.services, this.all());
      for (const { channel, keep } of built) if (!keep) channel.start();
    };
  }

  async #build(config: ChannelConfig): Promise<Channel> {
    const { services, links } = this;
    const log = this.logger(channelNamespace(config.name));
    if (!config.enabled || config.fault) return new Channel(services, links, log, config, undefined);
    try {
      return new Channel(
        services,
        links,
        log,
        config,
        guardCapabilities(await this.createAdapter(config), this.contextFor(config)),
      );
    } catch (error) {
      const cause = `the adapter of channels.${config.name} failed to start: ${messageOf(error)}`;
      if (this.live(config.name)) throw new OperatorError(cause);
      return new Channel(services, links, log, config, undefined, cause);
    }
  }

  /** An adapter that nothing supervises. It connects only if it is told to listen. */
  async createAdapter(config: ChannelConfig): Promise<Adapter> {
    return (await config.definition.load())(config.settings, this.contextFor(config));
  }

  contextFor({ name, proxy }: ChannelConfig): AdapterContext {
    const log = this.logger(channelNamespace(name));
    return {
      channel: name,
      log,
      clock: this.services.clock,
      fetch: channelFetch(proxy),
      proxyFor: (url) => proxyFor(proxy, url, process.env),
      countCall: () => this.calls.count(name),
      alert: (cause, cure) => {
        log.warn(cause, { cure });
        this.links.onAlert(name, cause, cure);
      },
      storage: channelStorage(this.services, name),
      secrets: channelSecrets(this.services, this.secrets, name),
    };
  }
}

function connectionSettings({ definition, settings, enabled, proxy, public_url, fault }: ChannelConfig): unknown[] {
  const { webhook } = definition;
  const registersAddress = webhook?.registers && (webhook.used?.(settings) ?? true);
  return [definition.type, settings, enabled, proxy, registersAddress && public_url, fault !== undefined];
}
