import type { AdapterContext } from "../../src/contract/index.ts";
import { CURES } from "./errors.ts";

const KEY = "quota-used-up-at";
const DAY_MS = 24 * 3_600_000;

export const QUOTA_CAUSE = "DingTalk withholds what people write, because the Stream quota is used up";

export async function isQuotaUsedUp({ storage, clock }: AdapterContext): Promise<boolean> {
  return clock.now() - Number(await storage.get(KEY)) < DAY_MS;
}

/** For a message that came without its content. The time is kept for the doctor. */
export async function reportQuota(context: AdapterContext): Promise<void> {
  await context.storage.set(KEY, String(context.clock.now()));
  context.alert(QUOTA_CAUSE, CURES.quota);
}
