import { badRequest, Refusal, tooManyRequests } from "./telegram-rules.ts";

const OPT_IN = ["chat_member", "message_reaction", "message_reaction_count"];
const OTHER_POLLER =
  "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running";
const WEBHOOK_ACTIVE =
  "Conflict: can't use getUpdates method while webhook is active; use deleteWebhook to delete the webhook first";

const isLoopback = (url) => url.hostname === "127.0.0.1" || url.hostname === "localhost";

/** The bot's queue of updates, and the two ways out of it. `onReply` runs a method named in a webhook's answer. */
export function updateQueue({ now, rateLimits, webhookRetryMs, onReply }) {
  const pending = new Set();
  let nextId = 7001;
  let allowed = [];
  let poller = null;
  let lastPoll = {};
  let webhook = null;
  let webhookSetAt = Number.NEGATIVE_INFINITY;
  let publicHostAt = "";

  function batchFrom(offset, limit) {
    if (offset < 0) for (const update of [...pending].slice(0, offset)) pending.delete(update);
    // An offset beyond the queue's end is rejected, and the answer starts at the oldest update.
    const acknowledged = offset <= nextId ? offset : 0;
    const batch = [];
    for (const update of pending) {
      if (update.update_id < acknowledged) pending.delete(update);
      else if (batch.push(update) === limit) break;
    }
    return batch;
  }

  function getUpdates({ offset = 0, limit = 100, timeout = 0, allowed_updates }, onHangUp) {
    if (webhook) throw new Refusal(409, WEBHOOK_ACTIVE);
    allowed = allowed_updates ?? allowed;
    const repeatedAfter = rateLimits && lastPoll.offset === offset ? now() - lastPoll.at : Number.POSITIVE_INFINITY;
    lastPoll = { offset, at: now() };
    const seconds = Math.min(50, repeatedAfter < 3000 ? Math.max(3, timeout) : timeout);
    const take = () => batchFrom(offset, repeatedAfter < 500 ? 1 : Math.max(1, Math.min(100, limit)));
    const batch = take();
    if (batch.length > 0 || seconds <= 0) return batch;

    poller?.end(new Refusal(409, OTHER_POLLER));
    return new Promise((resolve, reject) => {
      const finish = (settle) => {
        if (poller !== waiting) return;
        poller = null;
        clearTimeout(timer);
        settle();
      };
      const waiting = { wake: () => finish(() => resolve(take())), end: (error) => finish(() => reject(error)) };
      const timer = setTimeout(waiting.wake, seconds * 1000);
      poller = waiting;
      onHangUp(() => finish(() => resolve([])));
    });
  }

  /** Returns what went wrong, if anything. No request ever leaves this machine. */
  async function post(hook, update) {
    const address = new URL(hook.url);
    if (!isLoopback(address) && !publicHostAt) return "Connection timed out";
    try {
      const response = await fetch(isLoopback(address) ? address : `${publicHostAt}${address.pathname}`, {
        method: "POST",
        headers: {
          host: address.host,
          "content-type": "application/json",
          ...(hook.secret && { "x-telegram-bot-api-secret-token": hook.secret }),
        },
        body: JSON.stringify(update),
        redirect: "manual",
        proxy: false,
        signal: hook.ended.signal,
      });
      const answer = await response.json().catch(() => undefined);
      if (!response.ok) return `Wrong response from the webhook: ${response.status} ${response.statusText}`;
      if (answer?.method) onReply(answer);
    } catch {
      return "Connection refused";
    }
  }

  /** One chat's messages go one at a time, so a failing update holds up those behind it. */
  async function deliver(hook, update) {
    const key = update.message?.chat?.id ?? "other";
    if (hook.lanes.has(key)) return void hook.lanes.get(key).add(update);
    const lane = new Set([update]);
    hook.lanes.set(key, lane);
    for (const next of lane) {
      for (let failures = 0; webhook === hook && pending.has(next); failures++) {
        const problem = await post(hook, next);
        if (!problem) {
          pending.delete(next);
          break;
        }
        hook.lastError = { last_error_date: Math.floor(now() / 1000), last_error_message: problem };
        await new Promise((resolve) => setTimeout(resolve, webhookRetryMs * Math.min(2 ** failures, 32)).unref());
      }
      lane.delete(next);
    }
    hook.lanes.delete(key);
  }

  function deleteWebhook({ drop_pending_updates } = {}) {
    if (drop_pending_updates) pending.clear();
    webhook?.ended.abort();
    webhook = null;
    return true;
  }

  function setWebhook({ url, secret_token: secret, allowed_updates, drop_pending_updates }) {
    if (rateLimits && now() - webhookSetAt < 1000) throw tooManyRequests(1);
    webhookSetAt = now();
    if (!url) return deleteWebhook({ drop_pending_updates });
    const address = URL.parse(url);
    if (!address) throw badRequest("invalid webhook URL specified");
    // Loopback stands in for a public host, so it is spared the rules for one.
    if (!isLoopback(address)) {
      if (address.protocol !== "https:") throw badRequest("bad webhook: An HTTPS URL must be provided for webhook");
      if (!["", "80", "88", "8443"].includes(address.port))
        throw badRequest("bad webhook: Webhook can be set up only on ports 80, 88, 443 or 8443");
    }
    if (secret !== undefined && !/^[\w-]{1,256}$/.test(secret))
      throw badRequest("secret token contains unallowed characters");
    allowed = allowed_updates ?? allowed;
    if (webhook?.url === url && webhook.secret === secret && !drop_pending_updates) return true;
    deleteWebhook({ drop_pending_updates });
    poller?.end(new Refusal(409, "Conflict: terminated by setWebhook request"));
    webhook = { url, secret, lanes: new Map(), ended: new AbortController() };
    for (const update of pending) deliver(webhook, update);
    return true;
  }

  const getWebhookInfo = () => ({
    url: webhook?.url ?? "",
    has_custom_certificate: false,
    pending_update_count: pending.size,
    ...webhook?.lastError,
  });

  return {
    methods: { getUpdates, setWebhook, deleteWebhook, getWebhookInfo },
    pending: () => pending.size,
    polling: () => poller !== null,
    webhookUrl: () => webhook?.url,
    endPoll: (refusal) => poller?.end(refusal),
    routeWebhook(origin) {
      if (!isLoopback(new URL(origin))) throw new Error("The simulator delivers only to loopback");
      publicHostAt = origin;
    },
    push(fields) {
      const update = { update_id: nextId, ...fields };
      nextId = update.update_id + 1;
      const kind = Object.keys(update).find((key) => key !== "update_id");
      if (allowed.length > 0 ? !allowed.includes(kind) : OPT_IN.includes(kind)) return update;
      pending.add(update);
      if (webhook) deliver(webhook, update);
      else if (poller) queueMicrotask(poller.wake);
      return update;
    },
  };
}
