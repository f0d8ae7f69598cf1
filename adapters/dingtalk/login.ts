import * as z from "zod";
import { type AdapterContext, type LoginFlow, PlatformError } from "../../src/contract/index.ts";
import { Api } from "./api.ts";
import type { Settings } from "./definition.ts";

const filled = z.string().trim().min(1);
const begun = z.object({
  device_code: filled,
  verification_uri_complete: filled,
  interval: z.coerce.number().min(1).catch(3),
});
const polled = z.discriminatedUnion("status", [
  z.object({ status: z.enum(["WAITING", "EXPIRED"]) }),
  z.object({ status: z.literal("FAIL"), fail_reason: z.string().nullish() }),
  z.object({ status: z.literal("SUCCESS"), client_id: filled, client_secret: filled }),
]);

const BY_HAND = "Try again, or create the app in the developer console and set client_id and client_secret.";
const WHO_SCANNED = "DingTalk does not say who scanned, so add yourself to admins, or send the robot the claim code.";

export function registerApp(settings: Settings, context: AdapterContext): LoginFlow {
  const api = new Api(settings, context);
  let device: z.output<typeof begun> | undefined;

  return async ({ signal }) => {
    const ask = <Answer>(step: string, body: object, answer: z.ZodType<Answer>): Promise<Answer> =>
      api.request(`${settings.oapi_url}/app/registration/${step}`, { to: "register an app", body, answer }, signal);

    if (!device) {
      const nonce = await ask("init", { source: settings.registration_source }, z.object({ nonce: filled }));
      device = await ask("begin", nonce, begun);
      return { phase: "waiting-for-scan", qr: device.verification_uri_complete, waitMs: device.interval * 1000 };
    }
    const answer = await ask("poll", { device_code: device.device_code }, polled);
    if (answer.status === "SUCCESS") {
      const { client_id, client_secret } = answer;
      return { phase: "authorized", settings: { client_id, client_secret }, detail: WHO_SCANNED };
    }
    if (answer.status === "FAIL") {
      const reason = answer.fail_reason?.slice(0, 200) ?? "it gave no reason";
      throw new PlatformError("fatal", `DingTalk did not register the app: ${reason}`, { cure: BY_HAND });
    }
    if (answer.status === "EXPIRED") return { phase: "expired" };
    return { phase: "waiting-for-scan", waitMs: device.interval * 1000 };
  };
}
