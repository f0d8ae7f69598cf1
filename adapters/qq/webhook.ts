import { createPrivateKey, createPublicKey, sign, verify } from "node:crypto";
import * as z from "zod";
import { parseBody, parseJson } from "../../src/contract/helpers/index.ts";
import type { Clock, Webhook } from "../../src/contract/index.ts";
import type { Settings } from "./definition.ts";
import type { Receiver } from "./socket.ts";

const PKCS8_ED25519 = "302e020100300506032b657004220420";
const LARGEST_CHALLENGE = 1024;
const ACKNOWLEDGEMENT = { op: 12, d: 0 };

const challenge = z.object({ op: z.literal(13), d: z.unknown().optional() });
// Events are signed with the same key and in the same way, so this must never sign what could be an event's body.
const harmless = z.object({ event_ts: z.string(), plain_token: z.string().regex(/^[^{]{1,128}$/) });

export function createWebhook(settings: Settings, receiver: Receiver, clock: Clock): Webhook {
  // The seed is the secret, repeated to fill 32 bytes.
  const der = Buffer.concat([Buffer.from(PKCS8_ED25519, "hex"), Buffer.alloc(32, settings.app_secret)]);
  const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const publicKey = createPublicKey(privateKey);
  const isRecent = (seconds: string): boolean =>
    /^\d{1,12}$/.test(seconds) && Math.abs(clock.now() / 1000 - Number(seconds)) <= settings.webhook_tolerance_seconds;

  return {
    challenge({ body }) {
      if (body.length > LARGEST_CHALLENGE) return undefined;
      const asked = challenge.safeParse(parseJson(new TextDecoder().decode(body))).data;
      if (!asked) return undefined;
      const { data } = harmless.safeParse(asked.d);
      if (!data || !isRecent(data.event_ts)) {
        return Response.json({ error: "the check needs a current event_ts and a plain token" }, { status: 400 });
      }
      const signature = sign(null, Buffer.from(data.event_ts + data.plain_token), privateKey).toString("hex");
      return Response.json({ plain_token: data.plain_token, signature });
    },

    verify({ headers, body }) {
      const timestamp = headers.get("x-signature-timestamp") ?? "";
      const signature = headers.get("x-signature-ed25519") ?? "";
      // The top three bits of the last byte must be clear.
      if (!isRecent(timestamp) || !/^[\da-f]{126}[01][\da-f]$/i.test(signature)) return false;
      // Anyone can have a challenge signed, and it is no event.
      if (!body.includes("{".charCodeAt(0))) return false;
      return verify(null, Buffer.concat([Buffer.from(timestamp), body]), publicKey, Buffer.from(signature, "hex"));
    },

    parse({ text }) {
      const { events, pressId } = receiver.translate(parseBody(text, "the body is not a QQ event"));
      const acknowledge = (): Response => {
        if (pressId) receiver.answerPress(pressId);
        return Response.json(ACKNOWLEDGEMENT);
      };
      return { events, acknowledge };
    },
  };
}
