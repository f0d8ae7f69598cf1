import { type AdapterContext, PlatformError } from "../../src/contract/index.ts";
import { CURES } from "./errors.ts";

const KEY = "quota-used-up-at";
const DAY_MS = 24 * 3_600_000;

export const QUOTA_CAUSE = "DingTalk withholds what people write, because the Stream quota is used up";

export async function isQuotaUsedUp({ storage, clock }: AdapterContext): Promise<boolean> {
  return clock.now() - Number(await storage.get(KEY)) < DAY_MS;
}

/**
 * For a message that came without its content. Parking the channel is what tells the admins, but it also stops
 * replies, so it is asked for once a day. In between, each sender is told why.
 */
export async function reportQuota(context: AdapterContext): Promise<PlatformError | undefined> {
  const details = { cure: CURES.quota };
  if (await isQuotaUsedUp(context)) return void context.log.warn(QUOTA_CAUSE, details);
  await context.storage.set(KEY, String(context.clock.now()));
  return new PlatformError("login", QUOTA_CAUSE, details);
}
