import type { Channel, LiveChannel } from "../channels/channel.ts";
import { BadPayload, type Payload, type Verified, type Webhook, type WebhookRequest } from "../contract/index.ts";

/** A channel that takes webhooks and has a credential to check them with. */
export interface Gate {
  channel: LiveChannel;
  webhook: Webhook;
  credential: string;
}

/** There is no unverified mode: without a usable credential there is no gate, and so no way to `parse`. */
export function gateOf(channel: Channel): Gate | undefined {
  const { definition, settings } = channel.config;
  const credential = definition.webhook && settings[definition.webhook.credential];
  if (!channel.isLive() || !channel.adapter.webhook) return undefined;
  if (typeof credential !== "string" || credential.trim() === "") return undefined;
  return { channel, webhook: channel.adapter.webhook, credential };
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** The only source of `Verified` values. */
export async function verify({ webhook, credential }: Gate, request: WebhookRequest): Promise<Verified | undefined> {
  if ((await webhook.verify(request, credential)) !== true) return undefined;
  try {
    const text = utf8.decode(webhook.decode?.(request.body, credential) ?? request.body);
    return { headers: request.headers, query: request.query, text } as Verified;
  } catch {
    throw new BadPayload("the body cannot be decoded as UTF-8 text");
  }
}

/** What an adapter made of a verified request. The inbox stores a webhook's events only in this form. */
export class Parsed {
  readonly #payload: Payload;

  private constructor(
    readonly channel: LiveChannel,
    payload: Payload,
  ) {
    this.#payload = payload;
  }

  static async from({ channel, webhook }: Gate, request: Verified): Promise<Parsed> {
    return new Parsed(channel, await webhook.parse(request));
  }

  get payload(): Payload {
    return this.#payload;
  }
}
