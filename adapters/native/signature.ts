// Standard Webhooks, with a symmetric key.
import type { WebhookRequest } from "../../src/contract/index.ts";

function signature(secret: string, id: string, timestamp: string, body: string | Uint8Array): string {
  const key = Buffer.from(secret.slice("whsec_".length), "base64");
  return `v1,${new Bun.CryptoHasher("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}

export function signedHeaders(secret: string, id: string, nowMs: number, body: string): Record<string, string> {
  const timestamp = String(Math.floor(nowMs / 1000));
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signature(secret, id, timestamp, body),
  };
}

export function isSigned(request: WebhookRequest, secret: string, nowMs: number, toleranceSeconds: number): boolean {
  const id = request.headers.get("webhook-id");
  const timestamp = request.headers.get("webhook-timestamp") ?? "";
  if (!secret || !id || !/^\d+$/.test(timestamp)) return false;
  if (Math.abs(Math.floor(nowMs / 1000) - Number(timestamp)) > toleranceSeconds) return false;
  const expected = Buffer.from(signature(secret, id, timestamp, request.body));
  // A sender that is changing its secret signs with both.
  return (request.headers.get("webhook-signature") ?? "").split(" ").some((candidate) => {
    const given = Buffer.from(candidate);
    return given.length === expected.length && crypto.timingSafeEqual(given, expected);
  });
}
