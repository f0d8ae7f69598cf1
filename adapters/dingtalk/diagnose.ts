import { findingOf, isPassing } from "../../src/contract/helpers/index.ts";
import type { AdapterContext, Finding, PlatformError } from "../../src/contract/index.ts";
import { type Api, anything, type Call } from "./api.ts";
import type { Settings } from "./definition.ts";
import { CURES, Refusal } from "./errors.ts";
import { isQuotaUsedUp, QUOTA_CAUSE } from "./quota.ts";

const NO_SUCH_ID = "turnpike-doctor";

function blame(settings: Settings, error: PlatformError): Partial<Finding> {
  const atFault = {
    [CURES.credentials]: settings.client_id ? "client_secret" : "client_id",
    [CURES.robot]: "robot_code",
  };
  const setting = isPassing(error) && !(error instanceof Refusal) ? "api_url" : atFault[error.details.cure ?? ""];
  // With a sound robot and secret, session webhooks still carry answers.
  return { status: error.next === "hold" && !setting ? "warning" : "fail", setting };
}

async function check(settings: Settings, message: string, request: Promise<unknown>): Promise<Finding> {
  try {
    await request;
    return { status: "ok", message };
  } catch (error) {
    return findingOf(error, (fault) => blame(settings, fault));
  }
}

export async function diagnose(
  settings: Settings,
  context: AdapterContext,
  api: Api,
  signal: AbortSignal,
): Promise<Finding[]> {
  // Asks about something that does not exist. A refusal with no cure shows that the permission was not the obstacle.
  const probe = (path: string, call: Omit<Call<unknown>, "answer">): Promise<unknown> =>
    api.call(path, { ...call, answer: anything }, signal).catch((error: unknown) => {
      if (!(error instanceof Refusal) || error.details.cure || isPassing(error)) throw error;
    });

  const signedIn = await check(settings, "The app signs in", api.signIn(signal));
  if (signedIn.status === "fail") return [signedIn];
  const query = new URLSearchParams({ robotCode: api.robotCode, processQueryKey: NO_SUCH_ID });
  const requests = {
    // A ticket that is not used opens nothing.
    "DingTalk offers a Stream connection": api.openGateway(signal),
    "The app may use the robot API": probe(`/v1.0/robot/oToMessages/readStatus?${query}`, {
      to: "let the app use the robot API",
      method: "GET",
    }),
    ...(settings.card_template_id && {
      "The app may stream to cards": probe("/v1.0/card/streaming", {
        to: "let the app stream to cards",
        method: "PUT",
        body: { outTrackId: NO_SUCH_ID, guid: NO_SUCH_ID, key: settings.card_content_key, content: "", isFull: true },
      }),
    }),
  };
  const findings = await Promise.all(Object.entries(requests).map(([ok, request]) => check(settings, ok, request)));
  if (await isQuotaUsedUp(context)) findings.push({ status: "warning", message: QUOTA_CAUSE, cure: CURES.quota });
  return [signedIn, ...findings];
}
