import type { WebhookInfo } from "grammy/types";
import { parseBody } from "../../src/contract/helpers/index.ts";
import {
  type AdapterContext,
  type ConnectionContext,
  type ListenContext,
  type Payload,
  PlatformError,
  sameSecret,
  type Verified,
  type Webhook,
  type WebhookRequest,
} from "../../src/contract/index.ts";
import { type Call, isRefusal } from "./api.ts";
import type { Settings } from "./definition.ts";
import type { Identity } from "./identity.ts";
import { translate } from "./inbound.ts";
import { ALLOWED_UPDATES } from "./shapes.ts";

export interface Receiver extends Pick<AdapterContext, "log" | "clock"> {
  settings: Settings;
  call: Call;
  identity: Identity;
}

// Telegram repeats a failed request at least every two minutes, so an older error has been overcome.
const RECENT_ERROR_MS = 5 * 60_000;
export const RIVAL_CURE = "Stop the other program that uses this bot, or give this channel a bot of its own.";
export const REACH_CURE =
  "Telegram must reach public_url over HTTPS, with a valid certificate, on port 443, 80, 88 or 8443.";

export async function listen(receiver: Receiver, { signal, emit, alive }: ListenContext): Promise<void> {
  const { settings, call, identity, log } = receiver;
  const poll = (timeout: number, offset?: number): Promise<{ update_id: number }[]> =>
    call("getUpdates", { offset, timeout, allowed_updates: ALLOWED_UPDATES }, signal);

  // A webhook that appears later is another program's: it ends this connection, and shows in its health.
  const firstPoll = poll(0).catch(async (error: unknown) => {
    if (!isRefusal(error, 409, /webhook is active/i)) throw error;
    log.warn("Removing the bot's webhook, since this channel polls");
    await call("deleteWebhook", { drop_pending_updates: false }, signal);
    return poll(0);
  });
  let [bot, updates] = await Promise.all([identity.confirm(signal), firstPoll]);

  while (!signal.aborted) {
    const translations = updates.map((update) => translate(update, bot, log));
    const events = translations.flatMap((translation) => translation.events);
    if (events.length > 0) await emit(events);
    alive((settings.poll_seconds + settings.grace_seconds) * 1000);
    for (const { pressId } of translations) {
      if (!pressId) continue;
      call("answerCallbackQuery", { callback_query_id: pressId }, signal).catch(() =>
        log.debug("A button press could not be answered"),
      );
    }
    // An offset is sent only to acknowledge the batch before it: after a quiet week, ids may start again lower.
    const last = updates.at(-1);
    updates = await poll(settings.poll_seconds, last && last.update_id + 1);
  }
}

function verify({ headers }: WebhookRequest, secret: string): boolean {
  return sameSecret(headers.get("x-telegram-bot-api-secret-token"), secret);
}

async function parse({ identity, log }: Receiver, { text }: Verified): Promise<Payload> {
  const update = parseBody(text, "the body is not a Telegram update");
  const { events, pressId } = translate(update, await identity.recall(), log);
  // Telegram runs a method that the acknowledgement names.
  const acknowledge = (): Response =>
    pressId ? Response.json({ method: "answerCallbackQuery", callback_query_id: pressId }) : new Response();
  return { events, acknowledge };
}

async function setWebhook({ settings, call }: Receiver, url: string, signal: AbortSignal): Promise<void> {
  if (!settings.webhook_secret) {
    const cure = 'Set webhook_secret for this channel, or use mode = "poll".';
    throw new PlatformError("login", "a webhook needs a webhook_secret", { cure });
  }
  try {
    await call("setWebhook", { url, secret_token: settings.webhook_secret, allowed_updates: ALLOWED_UPDATES }, signal);
  } catch (error) {
    if (!isRefusal(error, 400, /./)) throw error;
    // A new host name may just not have spread yet.
    throw new PlatformError(/resolve host/i.test(error.message) ? "retry" : "login", error.message, {
      cure: REACH_CURE,
    });
  }
}

export function deliveryFault(info: WebhookInfo, nowMs: number): string | undefined {
  const { pending_update_count: waiting, last_error_date: failedAt = 0, last_error_message: why } = info;
  if (waiting === 0 || nowMs - failedAt * 1000 >= RECENT_ERROR_MS) return undefined;
  return `Telegram cannot deliver to the webhook (${why}); updates waiting: ${waiting}`;
}

async function register(receiver: Receiver, url: string, { signal, alive }: ConnectionContext): Promise<void> {
  const { settings, call, identity, clock } = receiver;
  await identity.confirm(signal);
  await setWebhook(receiver, url, signal);
  while (!signal.aborted) {
    const info = await call("getWebhookInfo", undefined, signal);
    if (info.url !== url) {
      throw new PlatformError("retry", "the bot's webhook was changed or removed", { cure: RIVAL_CURE });
    }
    const fault = deliveryFault(info, clock.now());
    if (fault) throw new PlatformError("retry", fault, { cure: REACH_CURE });
    alive((settings.webhook_check_seconds + settings.grace_seconds) * 1000);
    await clock.sleep(settings.webhook_check_seconds * 1000, signal);
  }
}

export function createWebhook(receiver: Receiver): Webhook {
  return {
    verify,
    parse: (request) => parse(receiver, request),
    register: (url, context) => register(receiver, url, context),
  };
}
