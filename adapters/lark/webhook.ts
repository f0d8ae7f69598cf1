import { createDecipheriv } from "node:crypto";
import * as z from "zod";
import { parseBody } from "../../src/contract/helpers/index.ts";
import { type PlatformEvent, sameSecret, type Webhook, type WebhookRequest } from "../../src/contract/index.ts";

// Nothing larger is decrypted before its signature has been checked.
const LARGEST_CHALLENGE = 512;
const IV_BYTES = 16;

const sealed = z.object({ encrypt: z.string() });
const addressCheck = z.object({ type: z.literal("url_verification"), challenge: z.string() });
const utf8 = new TextDecoder();

function decode(body: Uint8Array, key: string): Uint8Array {
  const bytes = Buffer.from(sealed.parse(JSON.parse(utf8.decode(body))).encrypt, "base64");
  const cipher = createDecipheriv("aes-256-cbc", Bun.CryptoHasher.hash("sha256", key), bytes.subarray(0, IV_BYTES));
  return Buffer.concat([cipher.update(bytes.subarray(IV_BYTES)), cipher.final()]);
}

/** The check of the address is encrypted, and may be unsigned. */
function challenge({ body }: WebhookRequest, key: string): Response | undefined {
  if (body.length > LARGEST_CHALLENGE) return undefined;
  try {
    return Response.json({ challenge: addressCheck.parse(JSON.parse(utf8.decode(decode(body, key)))).challenge });
  } catch {
    return undefined;
  }
}

/** The timestamp's age is not checked: retries come for seven hours, and a replay is a duplicate like any other. */
function verify({ headers, body }: WebhookRequest, key: string): boolean {
  const [timestamp, nonce] = [headers.get("x-lark-request-timestamp"), headers.get("x-lark-request-nonce")];
  if (!timestamp || !nonce) return false;
  const expected = new Bun.CryptoHasher("sha256").update(timestamp + nonce + key).update(body);
  return sameSecret(headers.get("x-lark-signature"), expected.digest("hex"));
}

export function createWebhook(translate: (payload: unknown) => Promise<PlatformEvent[]>): Webhook {
  return {
    challenge,
    verify,
    decode,
    async parse({ text }) {
      const payload = parseBody(text, "the body is not a Lark event");
      return { events: await translate(payload), acknowledge: () => Response.json({}) };
    },
  };
}
