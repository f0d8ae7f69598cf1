import { sameSecret, type WebhookRequest } from "../../src/contract/index.ts";

// One secret signs both directions in the same way. Our random values have hyphens and Talk's have none, so the
// signature of a reply, whose words a model chose, can never pass as that of a webhook.
const TALKS_RANDOM = /^[^-]{64}$/;

export function sign(secret: string, random: string, data: string | Uint8Array): string {
  return new Bun.CryptoHasher("sha256", secret).update(random).update(data).digest("hex");
}

export function isSigned({ headers, body }: WebhookRequest, secret: string): boolean {
  const random = headers.get("x-nextcloud-talk-random") ?? "";
  const signature = headers.get("x-nextcloud-talk-signature")?.toLowerCase();
  return TALKS_RANDOM.test(random) && sameSecret(signature, sign(secret, random, body));
}

/** `value` is the message or the reaction alone, never the JSON around it. */
export function signedHeaders(secret: string, value: string): Record<string, string> {
  const random = crypto.randomUUID();
  return { "x-nextcloud-talk-bot-random": random, "x-nextcloud-talk-bot-signature": sign(secret, random, value) };
}
